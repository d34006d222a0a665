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
std::string device_name(at::Device /*device*/) { refuse(); }
int64_t available_memory(at::Device /*device*/) { refuse(); }
int64_t peak_memory(at::Device /*device*/) { refuse(); }
void limit_memory(at::Device /*device*/, int64_t /*bytes*/) { refuse(); }
TensorFunction captured(const TensorFunction& /*function*/, at::Device /*device*/) { refuse(); }
at::Tensor stack_on(at::Device /*device*/, const TensorList& /*parts*/) { refuse(); }

}  // namespace australis::ops::cuda
