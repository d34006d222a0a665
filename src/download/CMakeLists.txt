australis_part(download USES core net weights data)
