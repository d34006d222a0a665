australis_part(forecast USES core parallel ops model data)
target_compile_definitions(australis_forecast PRIVATE AUSTRALIS_VERSION="${PROJECT_VERSION}")
