# Without the library that compares names, a stub says what is missing.
pkg_check_modules(UNICODE QUIET IMPORTED_TARGET libutf8proc)
option(AUSTRALIS_STATIONS "Read station records, which takes utf8proc" ${UNICODE_FOUND})

if(AUSTRALIS_STATIONS)
  pkg_check_modules(UNICODE REQUIRED IMPORTED_TARGET libutf8proc)
  australis_part(observations USES core io LINKS PkgConfig::UNICODE EXCLUDE "/no_reader")
else()
  australis_part(observations USES core io EXCLUDE "_test\\.cpp$")
  set_property(TARGET australis_observations PROPERTY SOURCES no_reader.cpp)
endif()
