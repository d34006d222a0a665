// Folds an adapter into its weight, and makes the 16-bit copies of A and B for its gradients.
#include "ops/cuda/elements.cuh"

namespace australis::ops::cuda {
namespace {

constexpr int kThreads = 256;
constexpr int kFoldRows = 4;

template <typename T>
__global__ void __launch_bounds__(kThreads) fold(const FoldArguments arguments) {
  await_predecessor();
  const auto [in, out, rank, scale] = arguments.shape;
  const int index = blockIdx.x * kThreads + threadIdx.x;
  const int column = index % (in / 8) * 8;
  const int first = index / (in / 8) * kFoldRows;
  for (int i = index; i < rank * max(in, out); i += gridDim.x * kThreads) {
    if (i < out && arguments.bias != nullptr)
      static_cast<T*>(arguments.narrow_bias)[i] = T(arguments.bias[i]);
    if (i < rank * in) static_cast<T*>(arguments.narrow_a)[i] = T(arguments.a[i]);
    if (i < rank * out)
      static_cast<T*>(arguments.narrow_b)[i] =
          T(arguments.b[i % out * rank + i / out] * kAdapterGain);
  }
  if (first >= out) return;
  Eight rows[kFoldRows];
#pragma unroll
  for (int i = 0; i < kFoldRows; ++i)
    rows[i] = load_eight(arguments.weight + int64_t{first + i} * in + column);

#pragma unroll 8
  for (int r = 0; r < rank; ++r) {
    const Eight a = load_eight(arguments.a + r * in + column);
#pragma unroll
    for (int i = 0; i < kFoldRows; ++i) {
      const float b = __ldg(arguments.b + (first + i) * rank + r);

#pragma unroll
      for (int j = 0; j < 8; ++j) rows[i].at[j] = fmaf(b * scale, a.at[j], rows[i].at[j]);
    }
  }
#pragma unroll
  for (int i = 0; i < kFoldRows; ++i)
    store_eight(static_cast<T*>(arguments.folded) + int64_t{first + i} * in + column, rows[i]);
}

}  // namespace

void launch_fold(const FoldArguments& arguments, cudaStream_t stream) {
  const int threads = arguments.shape.in / 8 * (arguments.shape.out / kFoldRows);
  with_narrow_type(arguments.element, [&](auto type) {
    start(fold<decltype(type)>, {dim3(divide_up(threads, kThreads)), dim3(kThreads)}, stream,
          arguments);
  });
}

}  // namespace australis::ops::cuda
