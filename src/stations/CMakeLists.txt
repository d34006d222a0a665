# Only the CSV reader needs Arrow and libzip. Without them, a stub says what is missing.
pkg_check_modules(CSV QUIET IMPORTED_TARGET arrow-csv libzip)
option(AUSTRALIS_STATIONS "Read station records, which takes Arrow and libzip" ${CSV_FOUND})

if(AUSTRALIS_STATIONS)
  pkg_check_modules(CSV REQUIRED IMPORTED_TARGET arrow-csv libzip)
  australis_part(stations USES core ops weights net select LINKS PkgConfig::CSV EXCLUDE "/csv_absent")
else()
  australis_part(stations USES core ops weights net select EXCLUDE "/csv\\.cpp$|_test\\.cpp$")
endif()
