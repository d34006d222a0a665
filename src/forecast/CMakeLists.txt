australis_part(forecast USES core parallel ops model data)
