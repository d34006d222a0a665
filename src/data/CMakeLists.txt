if(NOT TARGET eccodes::eccodes)
  set(left_out "grib_test\\.cpp$")
endif()
australis_part(data USES core formats EXCLUDE ${left_out})

# Its tests write their own files in each format.
if(AUSTRALIS_TESTS)
  target_link_libraries(australis_data_tests PRIVATE
    PkgConfig::FORMATS $<TARGET_NAME_IF_EXISTS:eccodes::eccodes>)
endif()
