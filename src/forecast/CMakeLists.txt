australis_part(forecast USES core ops model data)
