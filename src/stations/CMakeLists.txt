# Without the libraries that read records, a stub says what is missing.
set(libraries arrow-csv libzip libutf8proc)
pkg_check_modules(CSV QUIET IMPORTED_TARGET ${libraries})
option(AUSTRALIS_STATIONS "Read station records, which takes Arrow, libzip and utf8proc" ${CSV_FOUND})

if(AUSTRALIS_STATIONS)
  pkg_check_modules(CSV REQUIRED IMPORTED_TARGET ${libraries})
  australis_part(stations USES core ops weights net select LINKS PkgConfig::CSV EXCLUDE "/absent")
else()
  australis_part(stations USES core ops weights net select EXCLUDE "_test\\.cpp$")
  set_property(TARGET australis_stations PROPERTY SOURCES absent.cpp metrics.cpp)
endif()
