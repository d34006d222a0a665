australis_part(forecast USES core io ops parallel formats model data)
