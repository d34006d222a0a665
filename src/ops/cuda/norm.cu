// A thread holds 8 values of a row, and a block as many whole rows as make 256 threads.
#include <algorithm>

#include "ops/cuda/elements.cuh"

namespace australis::ops::cuda {
namespace {

constexpr float kEpsilon = 1e-5F;

dim3 threads_for(int width) {
  const int across = divide_up(width / 8, kWarp) * kWarp;
  return dim3(across, std::max(1, 256 / across));
}

// Subtracts the row's mean, and gives this thread's part of the sum of squares.
__device__ float centre(Eight& x, int width, bool active) {
  float sum[1]{};
  for (const float value : x.at) sum[0] += value;
  row_sums(sum);
  const float mean = active ? sum[0] / width : 0;
  float squares = 0;
  for (float& value : x.at) {
    value -= mean;
    squares += value * value;
  }
  return squares;
}

template <bool PerSample>
__global__ void __launch_bounds__(kWidestNorm / 8) normalise(const NormArguments arguments) {
  await_predecessor();
  const int column = threadIdx.x * 8;
  const int row = blockIdx.x * blockDim.y + threadIdx.y;
  const bool active = column < arguments.width && row < arguments.rows;
  const int64_t index = int64_t{row} * arguments.width + column;
  Eight residual{};
  if (active && arguments.residual != nullptr) {
    residual = load_eight(arguments.residual +
                          int64_t{row / arguments.rows_per_residual} * arguments.width + column);
  }
  Eight x = active ? load_eight(arguments.x, index) : Eight{};
  float squares[1]{centre(x, arguments.width, active)};
  row_sums(squares);
  if (!active) return;

  const float inverse = rsqrtf(squares[0] / arguments.width + kEpsilon);
  const int own = PerSample ? row / arguments.run % arguments.samples * arguments.width : 0;
  const Eight scale = load_eight(arguments.scale + own + column);
  const Eight shift = load_eight(arguments.shift + own + column);
#pragma unroll
  for (int i = 0; i < 8; ++i)
    x.at[i] = fmaf(x.at[i] * inverse, scale.at[i], shift.at[i]) + residual.at[i];
  store_eight(arguments.precise, index, x);
  store_eight(arguments.operand, index, x);
}

// Where each sample has its own scale, the grid's second axis counts the runs of rows.
template <bool OfAffine, bool PerSample>
__global__ void __launch_bounds__(kWidestNorm / 8)
    normalise_backwards(const NormGradientArguments arguments) {
  await_predecessor();
  const int column = threadIdx.x * 8;
  const bool in_row = column < arguments.width;
  const int own = PerSample ? blockIdx.y % arguments.samples * arguments.width : 0;
  const int begin = PerSample ? blockIdx.y * arguments.run : 0;
  const int end = PerSample ? begin + arguments.run : arguments.rows;
  const Eight scale = in_row ? load_eight(arguments.scale + own + column) : Eight{};
  Eight d_scale{};
  Eight d_shift{};
  for (int first = begin + blockIdx.x * blockDim.y; first < end; first += gridDim.x * blockDim.y) {
    const int row = first + threadIdx.y;
    const bool active = in_row && row < end;
    const int64_t index = int64_t{row} * arguments.width + column;
    Eight x{};
    Eight dy{};
    if (active) {
      dy = load_eight(arguments.d_precise, index);
      const Eight more = load_eight(arguments.d_operand, index);
      x = load_eight(arguments.x, index);
#pragma unroll
      for (int i = 0; i < 8; ++i) dy.at[i] += more.at[i];
      store_eight(arguments.d_residual, index, dy);
    }
    float sums[3]{centre(x, arguments.width, active)};
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      sums[1] += dy.at[i] * scale.at[i];
      sums[2] += dy.at[i] * scale.at[i] * x.at[i];
    }
    row_sums(sums);
    const float inverse = rsqrtf(sums[0] / arguments.width + kEpsilon);
    const float offset = sums[1] / arguments.width;
    const float slope = sums[2] / arguments.width * inverse * inverse;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      if constexpr (OfAffine) {
        d_scale.at[i] += dy.at[i] * x.at[i] * inverse;
        d_shift.at[i] += dy.at[i];
      }
      x.at[i] = (dy.at[i] * scale.at[i] - offset - slope * x.at[i]) * inverse;
    }
    if (active) store_eight(arguments.d_x, index, x);
  }
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    if (!OfAffine || !in_row) break;
    atomicAdd(arguments.d_scale + own + column + i, d_scale.at[i]);
    atomicAdd(arguments.d_shift + own + column + i, d_shift.at[i]);
  }
}

}  // namespace

void launch_norm(const NormArguments& arguments, cudaStream_t stream) {
  const dim3 threads = threads_for(arguments.width);
  start(arguments.samples > 0 ? normalise<true> : normalise<false>,
        {dim3(divide_up(arguments.rows, threads.y)), threads}, stream, arguments);
}

void launch_norm_gradient(const NormGradientArguments& arguments, cudaStream_t stream) {
  const dim3 threads = threads_for(arguments.width);
  const int blocks = divide_up(arguments.rows, threads.y);
  if (arguments.samples > 0) {
    const dim3 runs(divide_up(arguments.run, 8 * threads.y), arguments.rows / arguments.run);
    start(arguments.d_scale == nullptr ? normalise_backwards<false, true>
                                       : normalise_backwards<true, true>,
          {runs, threads}, stream, arguments);
  } else if (arguments.d_scale == nullptr) {
    start(normalise_backwards<false, false>, {dim3(blocks), threads}, stream, arguments);
  } else {
    // Each thread sums many rows before its atomic additions.
    start(normalise_backwards<true, false>,
          {dim3(std::min(blocks, std::max(128, blocks / 32))), threads}, stream, arguments);
  }
}

}  // namespace australis::ops::cuda
