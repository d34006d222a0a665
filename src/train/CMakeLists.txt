australis_part(train USES core ops model data forecast)
