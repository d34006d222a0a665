pkg_check_modules(FORMATS REQUIRED IMPORTED_TARGET netcdf hdf5 libdeflate)

australis_part(data USES core LINKS PkgConfig::FORMATS)
