australis_part(simulate USES core data)
