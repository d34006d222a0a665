pkg_check_modules(FORMATS REQUIRED IMPORTED_TARGET netcdf hdf5 libdeflate blosc libzstd libzip)
set(libraries PkgConfig::FORMATS)

option(AUSTRALIS_GRIB "Read GRIB, through ecCodes" ON)
if(AUSTRALIS_GRIB)
  find_path(ECCODES_INCLUDE_DIR eccodes.h REQUIRED)
  find_library(ECCODES_LIBRARY eccodes REQUIRED)
  add_library(eccodes::eccodes UNKNOWN IMPORTED GLOBAL)
  set_target_properties(eccodes::eccodes PROPERTIES
    IMPORTED_LOCATION ${ECCODES_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${ECCODES_INCLUDE_DIR})
  list(APPEND libraries eccodes::eccodes)
  set(left_out "grib_absent\\.cpp$")
else()
  set(left_out "grib_(codes|message|reader|test)\\.cpp$")
endif()

australis_part(data USES core net weights LINKS ${libraries} EXCLUDE ${left_out})
