australis_part(train USES core ops parallel select model data forecast)
