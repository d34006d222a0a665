find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(australis_test_support STATIC ${sources})
target_include_directories(australis_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(australis_test_support PUBLIC
  australis::io australis::simulate GTest::gtest GTest::gmock)
set_source_files_properties(support.cpp PROPERTIES
  COMPILE_DEFINITIONS AUSTRALIS_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
# Tests spend their time in the library, so optimising them would only slow the build.
target_compile_options(australis_test_support PRIVATE -O0)
set_target_properties(australis_test_support PROPERTIES POSITION_INDEPENDENT_CODE OFF)
get_target_property(headers australis_pch PRECOMPILE_HEADERS)
target_precompile_headers(australis_test_support PRIVATE ${headers} <gmock/gmock.h>)
