australis_part(select USES core)
