australis_part(score USES forecast)
target_compile_definitions(australis_score PRIVATE AUSTRALIS_VERSION="${PROJECT_VERSION}")
