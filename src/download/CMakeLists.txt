australis_part(download USES core io weights formats data)
