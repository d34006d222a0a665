find_package(CURL 7.85 REQUIRED)
pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET libdeflate libzip)
australis_part(io USES core LINKS CURL::libcurl PkgConfig::CODECS)
target_compile_definitions(australis_io PRIVATE AUSTRALIS_VERSION="${PROJECT_VERSION}")
