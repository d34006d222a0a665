// Folding an adapter into its weight, and its gradients dA = (dy B)^T x and dB = dy^T (x A^T).
// Those four thin products are bound by reading x and dy, so each pair is one launch whose lanes
// load their tensor-core operands straight from global memory.
#include <algorithm>

#include "ops/cuda/tensor_cores.cuh"

namespace australis::ops::cuda {
namespace {

constexpr int kThreads = 256;
constexpr int kSpan = 64;  // Columns that a warp reads at once: 128 bytes of each row.
constexpr int kFoldRows = 4;
constexpr int kMostProjectingWarps = 16;

template <typename T>
__global__ void __launch_bounds__(kThreads) fold(const FoldArguments arguments) {
  await_predecessor();
  const auto [in, out, rank, scale] = arguments.shape;
  const int index = blockIdx.x * kThreads + threadIdx.x;
  const int column = index % (in / 8) * 8;
  const int first = index / (in / 8) * kFoldRows;
  for (int i = index; i < rank * max(in, out); i += gridDim.x * kThreads) {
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

// The input's side of the layer, or the output's, for one tile of ranks.
template <typename T>
struct Side {
  __device__ Side(const AdapterGradientArguments& arguments, bool input)
      : width(input ? arguments.shape.in : arguments.shape.out),
        padded_rows(divide_up(arguments.rows, kTile) * kTile),
        matrix(static_cast<const T*>(input ? arguments.x : arguments.dy)),
        factor(static_cast<const T*>(input ? arguments.narrow_a : arguments.narrow_b) +
               blockIdx.z * kTile * width),
        own(projection(arguments, input)),
        other(projection(arguments, !input)) {}

  __device__ T* projection(const AdapterGradientArguments& arguments, bool input) const {
    return static_cast<T*>(arguments.scratch) +
           int64_t{(input ? 0 : gridDim.z) + blockIdx.z} * kTile * padded_rows;
  }

  int width;
  int padded_rows;
  const T* matrix;  ///< (rows, width)
  const T* factor;  ///< (16, width)
  T* own;           ///< (16, padded rows): factor times matrix transposed.
  const T* other;
};

template <typename T>
__device__ Words<4> load_or_zero(const T* rows, int row, int count, int column, int width) {
  return row < count && column < width ? load_words<4>(rows + int64_t{row} * width + column)
                                       : Words<4>{};
}

// A block projects 16 rows, its warps sharing out the columns.
template <typename T>
__global__ void __launch_bounds__(kMostProjectingWarps* kWarp)
    project(const AdapterGradientArguments arguments) {
  await_predecessor();
  __shared__ float partial[kMostProjectingWarps][kTile * kTile];
  const Side<T> side(arguments, blockIdx.y == 0);
  const Lane lane;
  const int warp = threadIdx.x / kWarp;
  const int warps = blockDim.x / kWarp;
  const int first = blockIdx.x * kTile;
  float sums[2][4]{};
#pragma unroll 2
  for (int span = warp * kSpan; span < side.width; span += warps * kSpan) {
#pragma unroll
    for (int offset = 0; offset < kSpan; offset += 32) {
      const int column = span + offset + 8 * lane.t;
      const Words<4> ranks[2]{load_or_zero(side.factor, lane.g, kTile, column, side.width),
                              load_or_zero(side.factor, lane.g + 8, kTile, column, side.width)};
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        add_dot_products<T>(sums[half], ranks,
                            load_or_zero(side.matrix, first + 8 * half + lane.g, arguments.rows,
                                         column, side.width));
      }
    }
  }
#pragma unroll
  for (int i = 0; i < 8; ++i)
    partial[warp][(lane.g + i % 4 / 2 * 8) * kTile + i / 4 * 8 + 2 * lane.t + i % 2] =
        sums[i / 4][i % 4];
  __syncthreads();
  for (int i = threadIdx.x; i < kTile * kTile; i += blockDim.x) {
    float sum = 0;
    for (int w = 0; w < warps; ++w) sum += partial[w][i];
    side.own[int64_t{i / kTile} * side.padded_rows + first + i % kTile] = T(sum);
  }
}

// A block sums 64 columns over its share of the rows, times the other side's projection.
template <typename T>
__global__ void __launch_bounds__(kThreads) reduce(const AdapterGradientArguments arguments) {
  await_predecessor();
  constexpr int kWarps = kThreads / kWarp;
  __shared__ float partial[kWarps][kTile][kSpan + 1];
  const auto [in, out, rank, scale] = arguments.shape;
  const int input_spans = divide_up(in, kSpan);
  const bool input = blockIdx.x < input_spans;
  const Side<T> side(arguments, input);
  const Lane lane;
  const int warp = threadIdx.x / kWarp;
  const int span = (blockIdx.x - (input ? 0 : input_spans)) * kSpan;

  // Lane (g, t) reads rows 4 t to 4 t + 3 of columns 8 g to 8 g + 7; tile j takes column 8 g + j.
  float sums[8][4]{};
#pragma unroll 2
  for (int first = (blockIdx.y * kWarps + warp) * kTile; first < arguments.rows;
       first += gridDim.y * kWarps * kTile) {
    const int row = first + 4 * lane.t;
    Words<4> values[4];
#pragma unroll
    for (int i = 0; i < 4; ++i)
      values[i] = load_or_zero(side.matrix, row + i, arguments.rows, span + 8 * lane.g, side.width);
    const auto upper = load_words<2>(side.other + int64_t{lane.g} * side.padded_rows + row);
    const auto lower = load_words<2>(side.other + int64_t{lane.g + 8} * side.padded_rows + row);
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

  for (int i = threadIdx.x; i < kTile * kSpan; i += kThreads) {
    // Neighbouring threads take neighbouring addresses: A is (rank, in), and B (out, rank).
    const int r = input ? i / kSpan : i % kTile;
    const int c = input ? i % kSpan : i / kTile;
    const int own_rank = blockIdx.z * kTile + r;
    if (own_rank >= rank || span + c >= side.width) continue;
    float sum = 0;
    for (const auto& of_warp : partial) sum += of_warp[r][c];
    if (input) {
      atomicAdd(arguments.d_a + own_rank * in + span + c, sum * scale / kAdapterGain);
    } else {
      atomicAdd(arguments.d_b + (span + c) * rank + own_rank, sum * scale);
    }
  }
}

}  // namespace

void launch_fold(const FoldArguments& arguments, cudaStream_t stream) {
  const int threads = arguments.shape.in / 8 * (arguments.shape.out / kFoldRows);
  with_narrow_type(arguments.element, [&](auto type) {
    start(fold<decltype(type)>, {dim3(divide_up(threads, kThreads)), dim3(kThreads)}, stream,
          arguments);
  });
}

void launch_adapter_gradients(const AdapterGradientArguments& arguments, cudaStream_t stream) {
  constexpr int kEnoughBlocks = 400;  // Fills a large GPU; more would only add atomic additions.
  const auto shape = arguments.shape;
  const int rank_tiles = divide_up(shape.rank, kTile);
  const int row_tiles = divide_up(arguments.rows, kTile);
  const int warps =
      std::clamp(std::max(shape.in, shape.out) / (4 * kSpan), 4, kMostProjectingWarps);
  const int spans = divide_up(shape.in, kSpan) + divide_up(shape.out, kSpan);
  const int shares =
      std::clamp(kEnoughBlocks / spans, 1, divide_up(row_tiles, 2 * kThreads / kWarp));
  with_narrow_type(arguments.element, [&](auto type) {
    using T = decltype(type);
    start(project<T>, {dim3(row_tiles, 2, rank_tiles), dim3(warps * kWarp)}, stream, arguments);
    start(reduce<T>, {dim3(spans, shares, rank_tiles), dim3(kThreads)}, stream, arguments);
  });
}

}  // namespace australis::ops::cuda
