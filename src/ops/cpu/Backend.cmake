option(AUSTRALIS_CPU_KERNELS "Build the fused CPU kernels, which need Highway" ON)
if(NOT AUSTRALIS_CPU_KERNELS)
  target_sources(australis_ops PRIVATE cpu/absent.cpp)
  return()
endif()

find_package(hwy 1.4 REQUIRED)
add_library(australis_highway INTERFACE)
target_link_libraries(australis_highway INTERFACE hwy::hwy)
target_compile_definitions(australis_highway INTERFACE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_SPR|HWY_AVX10_2)")
target_link_libraries(australis_ops PRIVATE australis_highway)

# Highway compiles each of these once for every instruction set. They include no ATen.
set(vector_sources
  cpu/int8.cpp cpu/learning.cpp cpu/level_attention.cpp cpu/norm.cpp cpu/operands.cpp
  cpu/packing.cpp cpu/product.cpp cpu/strassen.cpp cpu/tiles.cpp cpu/window_attention.cpp)
set_source_files_properties(${vector_sources} PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>")
target_sources(australis_ops PRIVATE ${vector_sources}
  cpu/amx.cpp cpu/backend.cpp cpu/fused.cpp cpu/instructions.cpp cpu/layers.cpp
  cpu/threads.cpp)

if(AUSTRALIS_TESTS)
  target_sources(australis_ops_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests/ops/cpu_test.cpp)
  foreach(cap baseline avx2 avx2_vnni avx512 avx512_vnni)
    add_test(NAME ops_${cap} COMMAND australis_ops_tests --gtest_brief=1 --gtest_filter=*KernelTest*)
    set_tests_properties(ops_${cap} PROPERTIES
      ENVIRONMENT AUSTRALIS_MAX_ISA=${cap} SKIP_REGULAR_EXPRESSION "This CPU lacks")
  endforeach()
endif()
