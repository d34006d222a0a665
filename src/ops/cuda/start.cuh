#pragma once

#include <cuda_runtime.h>

/// Our kernels last microseconds, so from Hopper on each is launched while the one before it is
/// still running (programmatic dependent launch), and waits for it on the GPU.
namespace australis::ops::cuda {

/// Every kernel calls this before it touches what another may have written.
inline __device__ void await_predecessor() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

struct Shape {
  dim3 blocks;
  dim3 threads;
  size_t shared_bytes = 0;
};

template <typename... Parameters, typename... Arguments>
void start(void (*kernel)(Parameters...), const Shape& shape, cudaStream_t stream,
           const Arguments&... arguments) {
  // What counts is the architecture that the kernel was compiled for, which may be older than the
  // card.
  cudaFuncAttributes compiled{};
  cudaFuncGetAttributes(&compiled, kernel);
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{shape.blocks, shape.threads, shape.shared_bytes,
                                  stream,       &early,        compiled.ptxVersion >= 90 ? 1U : 0U};
  cudaLaunchKernelEx(&config, kernel, arguments...);
}

}  // namespace australis::ops::cuda
