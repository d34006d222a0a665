australis_part(core)
