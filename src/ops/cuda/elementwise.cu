// The kernels that make one pass over their data.
#include "ops/cuda/gelu.cuh"

namespace australis::ops::cuda {
namespace {

constexpr int kThreads = 256;

__device__ int64_t thread_index() { return int64_t{blockIdx.x} * kThreads + threadIdx.x; }

template <typename T>
__global__ void gelu_gradient(const T* x, T* activated, T* gradient, int64_t count) {
  await_predecessor();
  const int64_t index = thread_index() * 8;
  if (index >= count) return;
  Eight values = load_eight(x + index);
  Eight slopes = load_eight(gradient + index);
  through_gelu(values, slopes);
  if (activated != nullptr) store_eight(activated + index, values);
  store_eight(gradient + index, slopes);
}

__global__ void gather(const uint4* x, const int* sources, uint4* output, int64_t rows,
                       int pieces) {
  await_predecessor();
  const int64_t index = thread_index();
  if (index >= rows * pieces) return;
  const int64_t source = sources[index / pieces];
  output[index] = source < 0 ? uint4{} : x[source * pieces + index % pieces];
}

__global__ void absolute_error(const LossArguments arguments) {
  await_predecessor();
  const int64_t first = int64_t{blockIdx.x} * arguments.cells;
  const float field_weight = arguments.field_weights[blockIdx.x];
  float sum[1]{};
#pragma unroll 4
  for (int cell = threadIdx.x; cell < arguments.cells; cell += blockDim.x) {
    const float error =
        __ldg(arguments.prediction + first + cell) - __ldg(arguments.target + first + cell);
    const float weight = field_weight * __ldg(arguments.cell_weights + cell);
    sum[0] += fabsf(error) * weight;
    arguments.gradient[first + cell] = error == 0 ? 0 : copysignf(weight, error);
  }
  row_sums(sum);
  if (threadIdx.x == 0) arguments.field_sums[blockIdx.x] = sum[0];
}

__device__ float with_sign_of(float x, float size) { return x == 0 ? 0 : copysignf(size, x); }

__global__ void pair_crps(const LossArguments arguments, float spread_weight) {
  await_predecessor();
  const int64_t first = int64_t{blockIdx.x} * arguments.cells;
  const int64_t twin = first + int64_t{arguments.fields} * arguments.cells;
  const float field_weight = arguments.field_weights[blockIdx.x] / 2;
  float sum[1]{};
#pragma unroll 4
  for (int cell = threadIdx.x; cell < arguments.cells; cell += blockDim.x) {
    const float one = __ldg(arguments.prediction + first + cell);
    const float other = __ldg(arguments.prediction + twin + cell);
    const float target = __ldg(arguments.target + first + cell);
    const float weight = field_weight * __ldg(arguments.cell_weights + cell);
    sum[0] +=
        (fabsf(one - target) + fabsf(other - target) - spread_weight * fabsf(one - other)) * weight;
    const float push = with_sign_of(one - other, spread_weight * weight);
    arguments.gradient[first + cell] = with_sign_of(one - target, weight) - push;
    arguments.gradient[twin + cell] = with_sign_of(other - target, weight) + push;
  }
  row_sums(sum);
  if (threadIdx.x == 0) arguments.field_sums[blockIdx.x] = sum[0];
}

__global__ void adamw(const AdamArguments a) {
  await_predecessor();
  const int64_t i = thread_index();
  if (i >= a.count) return;
  const float rate = a.control[0];
  const float number = a.control[1];
  const float gradient = a.gradients[i] * a.control[2];
  a.gradients[i] = 0;
  if (!isfinite(a.control[2])) return;
  const float mean = a.mean[i] = a.beta1 * a.mean[i] + (1 - a.beta1) * gradient;
  const float variance = a.variance[i] =
      a.beta2 * a.variance[i] + (1 - a.beta2) * gradient * gradient;
  const float direction = mean / (1 - powf(a.beta1, number)) /
                          (sqrtf(variance / (1 - powf(a.beta2, number))) + a.epsilon);
  a.values[i] = a.values[i] * (1 - rate * a.weight_decay) - rate * direction;
}

}  // namespace

void launch_gelu_gradient(Array x, Array activated, Array gradient, int64_t count,
                          cudaStream_t stream) {
  with_narrow_type(x.element, [&](auto type) {
    using T = decltype(type);
    start(gelu_gradient<T>, {dim3(divide_up(count / 8, kThreads)), dim3(kThreads)}, stream,
          static_cast<const T*>(x.data), static_cast<T*>(activated.data),
          static_cast<T*>(gradient.data), count);
  });
}

void launch_gather_rows(const void* x, const int* sources, void* output, int64_t rows,
                        int row_bytes, cudaStream_t stream) {
  const int pieces = row_bytes / sizeof(uint4);
  start(gather, {dim3(divide_up(rows * pieces, kThreads)), dim3(kThreads)}, stream,
        static_cast<const uint4*>(x), sources, static_cast<uint4*>(output), rows, pieces);
}

void launch_absolute_error(const LossArguments& arguments, cudaStream_t stream) {
  start(absolute_error, {dim3(arguments.fields), dim3(2 * kThreads)}, stream, arguments);
}

void launch_pair_crps(const LossArguments& arguments, float spread_weight, cudaStream_t stream) {
  start(pair_crps, {dim3(arguments.fields), dim3(2 * kThreads)}, stream, arguments, spread_weight);
}

void launch_adamw(const AdamArguments& arguments, cudaStream_t stream) {
  start(adamw, {dim3(divide_up(arguments.count, kThreads)), dim3(kThreads)}, stream, arguments);
}

}  // namespace australis::ops::cuda
