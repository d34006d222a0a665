#include <c10/cuda/CUDAGuard.h>
#include <nccl.h>

#include <algorithm>

#include "australis/core/error.h"
#include "parallel/transport.h"

namespace australis::parallel::nccl {
namespace {

void check(ncclResult_t result) {
  if (result != ncclSuccess)
    fail("NCCL failed: {}. NCCL_DEBUG=INFO tells more.", ncclGetErrorString(result));
}

}  // namespace

Sum connect(at::Device device) {
  const c10::cuda::CUDAGuard guard(device);
  ncclUniqueId id{};
  if (is_first()) check(ncclGetUniqueId(&id));
  std::ranges::copy(broadcast({std::begin(id.internal), std::end(id.internal)}),
                    std::begin(id.internal));
  ncclComm_t group = nullptr;
  check(ncclCommInitRank(&group, place().size, id, place().rank));
  return [group](const at::Tensor& tensor) {
    check(ncclAllReduce(tensor.data_ptr(), tensor.data_ptr(), tensor.numel(),
                        tensor.scalar_type() == at::kDouble ? ncclDouble : ncclFloat, ncclSum,
                        group, c10::cuda::getCurrentCUDAStream(tensor.device().index())));
  };
}

}  // namespace australis::parallel::nccl
