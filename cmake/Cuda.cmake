# The CUDA back end is built wherever LibTorch has CUDA.
find_library(TORCH_CUDA_LIBRARY torch_cuda)
find_library(TORCH_C10_CUDA_LIBRARY c10_cuda)
include(CMakeDependentOption)
cmake_dependent_option(AUSTRALIS_CUDA "Build the CUDA back end" ON TORCH_CUDA_LIBRARY OFF)

if(AUSTRALIS_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    # 80 also serves 86 and 89, and later cards compile the PTX of 90.
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
  endif()
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
endif()
