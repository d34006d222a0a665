// Stands in for NCCL in a build without it.
#include "parallel/transport.h"

namespace australis::parallel::nccl {

Sum connect(at::Device /*device*/) { return nullptr; }

}  // namespace australis::parallel::nccl
