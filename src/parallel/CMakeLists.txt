australis_part(parallel USES core EXCLUDE "/(mpi|nccl)[^/]*\\.cpp$")

pkg_check_modules(OPEN_MPI ompi-c)
if(OPEN_MPI_FOUND)
  target_sources(australis_parallel PRIVATE mpi.cpp)
  target_include_directories(australis_parallel SYSTEM PRIVATE ${OPEN_MPI_INCLUDE_DIRS})
  # It is loaded by its versioned name. Linking it as needed only puts its folder on the search path.
  list(GET OPEN_MPI_LINK_LIBRARIES 0 library)
  file(REAL_PATH ${library} file)
  string(REGEX MATCH "libmpi\\.so\\.[0-9]+" name ${file})
  target_compile_definitions(australis_parallel PRIVATE AUSTRALIS_MPI_LIBRARY="${name}")
  target_link_libraries(australis_parallel PRIVATE ${library} ${CMAKE_DL_LIBS})
else()
  target_sources(australis_parallel PRIVATE mpi_absent.cpp)
endif()

# The NCCL that comes with PyTorch's wheels has only the versioned name.
find_library(NCCL_LIBRARY NAMES nccl libnccl.so.2 HINTS ${CUDAToolkit_LIBRARY_DIR})
find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(AUSTRALIS_CUDA AND NCCL_LIBRARY AND NCCL_INCLUDE_DIR)
  target_sources(australis_parallel PRIVATE nccl.cpp)
  target_include_directories(australis_parallel SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
  target_link_libraries(australis_parallel PRIVATE
    ${NCCL_LIBRARY} ${TORCH_C10_CUDA_LIBRARY} CUDA::cudart)
else()
  target_sources(australis_parallel PRIVATE nccl_absent.cpp)
endif()
