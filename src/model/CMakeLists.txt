australis_part(model USES core io ops weights)
