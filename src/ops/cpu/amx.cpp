// LibTorch exposes oneDNN's block product, which reads our panels as they are. It generates AMX
// code where the CPU has it, and AVX-512 code elsewhere.
#include "ops/cpu/amx.h"

#include <ATen/native/CPUBlas.h>

namespace australis::ops::cpu {

namespace blas = at::native::cpublas;

bool has_amx() { return blas::could_pack(at::kBFloat16); }

const float* sum_with_amx(const Operand& left, const Word* panel, int64_t width) {
  thread_local Buffer<float> buffer;
  float* sums = buffer.reserve(left.lines * width);
  blas::brgemm(left.lines, width, 2 * left.depth, 2 * left.line_stride, width, width, false,
               reinterpret_cast<const at::BFloat16*>(left.data),
               reinterpret_cast<const at::BFloat16*>(panel), sums);
  // Other users of AMX on this thread may change the shape of its tiles.
  blas::brgemm_release();
  return sums;
}

}  // namespace australis::ops::cpu
