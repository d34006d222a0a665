australis_part(report USES core io select score stations)
