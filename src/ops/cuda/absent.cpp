// Stands in for the CUDA back end in a build without it.
#include "australis/core/error.h"
#include "ops/backends.h"

namespace australis::ops::cuda {
namespace {

[[noreturn]] void refuse() { fail<ConfigError>("This build has no CUDA. Set device: cpu."); }

}  // namespace

int device_count() { return 0; }
const Kernels& kernels() { refuse(); }
Compute compute(at::Device /*device*/, std::optional<Format> /*precision*/) { refuse(); }
int64_t available_memory(at::Device /*device*/) { refuse(); }

}  // namespace australis::ops::cuda
