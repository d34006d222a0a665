// An adapter's gradients, dA = (dy B)^T x and dB = dy^T (x A^T). These thin products are bound by
// reading x and dy, so one launch makes all the projections and a second all the sums over rows,
// with lanes that load their tensor-core operands straight from global memory.
#include <algorithm>
#include <climits>

#include "ops/cuda/gelu.cuh"
#include "ops/cuda/tensor_cores.cuh"

namespace australis::ops::cuda {
namespace {

using Arguments = AdapterGradientArguments;

constexpr int kThreads = 256;
constexpr int kSpan = 64;  // Columns that a warp reads at once: 128 bytes of each row.
constexpr int kMostProjectingWarps = 16;

template <typename T>
__device__ Words<4> load_or_zero(const void* rows, int row, int count, int column, int width) {
  if (row >= count || column >= width) return {};
  return load_words<4>(static_cast<const T*>(rows) + int64_t{row} * width + column);
}

// Row `rank` of this block's tile of a projection.
template <typename T>
__device__ T* projection_row(const Arguments& arguments, const AdapterSide& side, int rank) {
  return static_cast<T*>(side.projection) +
         int64_t(blockIdx.z * kTile + rank) * divide_up(arguments.rows, kTile) * kTile;
}

// The projection of this block's 16 rows on a tile of ranks. Its warps share out the columns.
template <typename T>
class Projection {
 public:
  __device__ explicit Projection(const AdapterSide& side) : side_(side) {}

  /// `rows` are this lane's 8 columns of rows g and g + 8.
  __device__ void add(const Words<4> (&rows)[2], int column) {
    const int rank = blockIdx.z * kTile + Lane().g;
    const Words<4> ranks[2]{load_or_zero<T>(side_.factor, rank, INT_MAX, column, side_.width),
                            load_or_zero<T>(side_.factor, rank + 8, INT_MAX, column, side_.width)};
    add_dot_products<T>(sums_[0], ranks, rows[0]);
    add_dot_products<T>(sums_[1], ranks, rows[1]);
  }

  __device__ void store(const Arguments& arguments) const {
    __shared__ float partial[kMostProjectingWarps][kTile * kTile];
    const Lane lane;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      partial[threadIdx.x / kWarp][(lane.g + i % 4 / 2 * 8) * kTile + i / 4 * 8 + 2 * lane.t +
                                   i % 2] = sums_[i / 4][i % 4];
    }
    __syncthreads();
    for (int i = threadIdx.x; i < kTile * kTile; i += blockDim.x) {
      float sum = 0;
      for (int warp = 0; warp < blockDim.x / kWarp; ++warp) sum += partial[warp][i];
      projection_row<T>(arguments, side_, i / kTile)[blockIdx.x * kTile + i % kTile] = T(sum);
    }
    __syncthreads();
  }

 private:
  const AdapterSide& side_;
  float sums_[2][4]{};
};

template <typename T>
__device__ void load_rows(Words<4> (&rows)[2], const Arguments& arguments, const void* matrix,
                          int column, int width) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    rows[half] = load_or_zero<T>(matrix, blockIdx.x * kTile + 8 * half + Lane().g, arguments.rows,
                                 column, width);
  }
}

template <typename T>
__device__ void project_side(const Arguments& arguments, const AdapterSide& side) {
  Projection<T> projection(side);
#pragma unroll 2
  for (int span = threadIdx.x / kWarp * kSpan; span < side.width;
       span += blockDim.x / kWarp * kSpan) {
#pragma unroll
    for (int offset = 0; offset < kSpan; offset += 32) {
      const int column = span + offset + 8 * Lane().t;
      Words<4> rows[2];
      load_rows<T>(rows, arguments, side.matrix, column, side.width);
      projection.add(rows, column);
    }
  }
  projection.store(arguments);
}

template <typename T>
__global__ void __launch_bounds__(kMostProjectingWarps* kWarp)
    project(const __grid_constant__ Arguments arguments) {
  await_predecessor();
  project_side<T>(arguments, arguments.sides[blockIdx.y]);
}

// Both of an MLP's wide sides are projected as GELU's gradient makes them.
template <typename T>
__global__ void __launch_bounds__(kMostProjectingWarps* kWarp)
    project_mlp(const __grid_constant__ Arguments arguments) {
  await_predecessor();
  if (blockIdx.y > 0) return project_side<T>(arguments, arguments.sides[blockIdx.y == 1 ? 0 : 3]);
  const AdapterSide& gradient = arguments.sides[1];
  const AdapterSide& activated = arguments.sides[2];
  const int width = gradient.width;
  const int step = blockDim.x / kWarp * 32;
  Projection<T> of_gradient(gradient);
  Projection<T> of_activated(activated);
  int column = threadIdx.x / kWarp * 32 + 8 * Lane().t;
  Words<4> next_values[2];
  Words<4> next_slopes[2];
  const auto load_next = [&](int from) {
    load_rows<T>(next_values, arguments, arguments.before_gelu, from, width);
    load_rows<T>(next_slopes, arguments, gradient.matrix, from, width);
  };
  load_next(column);
  for (; column - 8 * Lane().t < width; column += step) {
    Words<4> values[2]{next_values[0], next_values[1]};
    Words<4> slopes[2]{next_slopes[0], next_slopes[1]};
    load_next(column + step);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      Eight value = widen<T>(values[half]);
      Eight slope = widen<T>(slopes[half]);
      through_gelu(value, slope);
      values[half] = narrow<T>(value);
      slopes[half] = narrow<T>(slope);
      const int row = blockIdx.x * kTile + 8 * half + Lane().g;
      if (row >= arguments.rows || column >= width) continue;
      store_words(static_cast<T*>(activated.matrix) + int64_t{row} * width + column, values[half]);
      store_words(static_cast<T*>(gradient.matrix) + int64_t{row} * width + column, slopes[half]);
    }
    of_gradient.add(slopes, column);
    of_activated.add(values, column);
  }
  of_gradient.store(arguments);
  of_activated.store(arguments);
}

// A block sums 64 columns of a side over its share of the rows, times the other side's projection.
template <typename T>
__global__ void __launch_bounds__(kThreads, 3) reduce(const __grid_constant__ Arguments arguments) {
  constexpr int kWarps = kThreads / kWarp;
  __shared__ float partial[kWarps][kTile][kSpan + 1];
  int index = 0;
  int span = blockIdx.x * kSpan;
  while (span >= arguments.sides[index].width)
    span -= divide_up(arguments.sides[index++].width, kSpan) * kSpan;
  const AdapterSide& side = arguments.sides[index];
  const Lane lane;
  const int warp = threadIdx.x / kWarp;
  const T* upper_ranks = projection_row<T>(arguments, arguments.sides[index ^ 1], lane.g);
  const T* lower_ranks = projection_row<T>(arguments, arguments.sides[index ^ 1], lane.g + 8);
  await_predecessor();

  // Lane (g, t) reads rows 4 t to 4 t + 3 of columns 8 g to 8 g + 7; tile j takes column 8 g + j.
  float sums[8][4]{};
#pragma unroll 2
  for (int first = (blockIdx.y * kWarps + warp) * kTile; first < arguments.rows;
       first += gridDim.y * kWarps * kTile) {
    const int row = first + 4 * lane.t;
    Words<4> values[4];
#pragma unroll
    for (int i = 0; i < 4; ++i)
      values[i] =
          load_or_zero<T>(side.matrix, row + i, arguments.rows, span + 8 * lane.g, side.width);
    const auto upper = load_words<2>(upper_ranks + row);
    const auto lower = load_words<2>(lower_ranks + row);
#pragma unroll
    for (int j = 0; j < 8; ++j) {
      const unsigned halves = j % 2 == 0 ? 0x5410 : 0x7632;
      multiply_add<T>(sums[j], {upper.at[0], lower.at[0], upper.at[1], lower.at[1]},
                      __byte_perm(values[0].at[j / 2], values[1].at[j / 2], halves),
                      __byte_perm(values[2].at[j / 2], values[3].at[j / 2], halves));
    }
  }
#pragma unroll
  for (int i = 0; i < 32; ++i)
    partial[warp][lane.g + i % 4 / 2 * 8][8 * (2 * lane.t + i % 2) + i / 4] = sums[i / 4][i % 4];
  __syncthreads();

  // Neighbouring threads take neighbouring addresses: A is (rank, in), and B (out, rank).
  const bool of_a = index % 2 == 0;
  for (int i = threadIdx.x; i < kTile * kSpan; i += kThreads) {
    const int r = of_a ? i / kSpan : i % kTile;
    const int c = of_a ? i % kSpan : i / kTile;
    const int rank = blockIdx.z * kTile + r;
    if (rank >= arguments.rank || span + c >= side.width) continue;
    float sum = 0;
    for (const auto& of_warp : partial) sum += of_warp[r][c];
    atomicAdd(
        side.gradient + (of_a ? rank * side.width + span + c : (span + c) * arguments.rank + rank),
        sum * side.scale);
  }
}

}  // namespace

void launch_adapter_gradients(const Arguments& arguments, cudaStream_t stream) {
  constexpr int kEnoughBlocks = 396;  // Fills an H100; more would only add atomic additions.
  const bool mlp = arguments.before_gelu != nullptr;
  const int rank_tiles = divide_up(arguments.rank, kTile);
  const int row_tiles = divide_up(arguments.rows, kTile);
  int widest = 0;
  int spans = 0;
  for (const auto& side : arguments.sides) {
    widest = std::max(widest, side.width);
    spans += divide_up(side.width, kSpan);
  }
  const int warps = std::clamp(widest / (4 * kSpan), 4, kMostProjectingWarps);
  const int shares =
      std::clamp(kEnoughBlocks / spans, 1, divide_up(row_tiles, 2 * kThreads / kWarp));
  with_narrow_type(arguments.element, [&](auto type) {
    using T = decltype(type);
    start(mlp ? project_mlp<T> : project<T>,
          {dim3(row_tiles, mlp ? 3 : 2, rank_tiles), dim3(warps * kWarp)}, stream, arguments);
    start(reduce<T>, {dim3(spans, shares, rank_tiles), dim3(kThreads)}, stream, arguments);
  });
}

}  // namespace australis::ops::cuda
