cmake_minimum_required(VERSION 3.28)
project(australis VERSION 0.1.0 LANGUAGES C CXX)

option(AUSTRALIS_TESTS "Build the tests" ON)
option(AUSTRALIS_FUZZ "Offer the libFuzzer targets, which need Clang" OFF)
option(AUSTRALIS_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Cuda.cmake)
include(cmake/Parts.cmake)

if(AUSTRALIS_TESTS)
  enable_testing()
  add_subdirectory(tests/support)
endif()

# In layer order: a part links only parts that come before it.
foreach(part core ops weights net parallel select model data forecast download train score
             stations report cli)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${part}/CMakeLists.txt)
    add_subdirectory(src/${part})
  endif()
endforeach()
add_subdirectory(tools)

include(cmake/Install.cmake)
if(AUSTRALIS_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
