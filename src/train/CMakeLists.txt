australis_part(train USES core ops parallel select model data forecast)
if(TARGET australis_train_tests)
  set_source_files_properties(${PROJECT_SOURCE_DIR}/tests/train/resume_test.cpp PROPERTIES
    COMPILE_DEFINITIONS AUSTRALIS_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
endif()
