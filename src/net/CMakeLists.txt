find_package(CURL 7.85 REQUIRED)
australis_part(net USES core LINKS CURL::libcurl)
target_compile_definitions(australis_net PRIVATE AUSTRALIS_VERSION="${PROJECT_VERSION}")
