australis_part(model USES core ops weights)
