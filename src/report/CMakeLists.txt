australis_part(report USES score stations)
