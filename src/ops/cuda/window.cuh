#pragma once

#include <cuda_pipeline_primitives.h>

#include <algorithm>

#include "ops/cuda/tensor_cores.cuh"

/// What the forward and backward window attention share. A block serves one head of one window,
/// and a warp 16 of its tokens at a time. The padded tokens are all alike, so they are one key,
/// after the real ones, whose score gains the logarithm of their number. Scores are in base 2.
namespace australis::ops::cuda {

constexpr float kLog2E = 1.44269504F;
constexpr int kMostWarps = 5;

enum Part { kQuery, kKey, kValue };

/// What a key adds to its scores. `offset` is minus infinity past the last token.
struct alignas(8) Tag {
  float offset;
  int group;
};

template <typename T, int HeadSize>
class Window {
 public:
  static constexpr int kStride = HeadSize + 8;   // Spreads shared rows over the banks.
  static constexpr int kQuarter = HeadSize / 8;  // Words of a row in each lane.
  static constexpr int kTiles = HeadSize / 8;
  using Quarter = Words<kQuarter>;

  static size_t shared_bytes(const WindowArguments& arguments) {
    return slots(arguments) *
           (2 * kStride * sizeof(T) + sizeof(Tag) + sizeof(float2) + sizeof(int));
  }

  __device__ explicit Window(const WindowArguments& arguments)
      : arguments_(arguments),
        window_(blockIdx.x / arguments.heads),
        head(blockIdx.x % arguments.heads),
        width(arguments.heads * HeadSize),
        count(arguments.counts[window_]),
        keys(count + (count < arguments.window_size)),
        scale(rsqrtf(HeadSize)) {
    extern __shared__ __align__(16) char shared[];
    first = reinterpret_cast<T*>(shared);
    second = first + slots(arguments) * kStride;
    tags = reinterpret_cast<Tag*>(second + slots(arguments) * kStride);
    sums = reinterpret_cast<float2*>(tags + slots(arguments));
    tokens_ = reinterpret_cast<int*>(sums + slots(arguments));

    // The tables are constants, so they are read while the kernel before is still at work.
    for (int slot = threadIdx.x; slot < slots(arguments); slot += blockDim.x) {
      const int entry = window_ * arguments.window_size + min(slot, arguments.window_size - 1);
      tokens_[slot] = arguments.tokens[entry];
      const float offset = slot < count ? 0 : __log2f(arguments.window_size - count);
      tags[slot] = {slot < keys ? offset : -INFINITY, arguments.groups[entry]};
    }
    __syncthreads();
    await_predecessor();
  }

  /// -1 for the padding, and past it.
  __device__ int token(int slot) const { return slot < count ? tokens_[slot] : -1; }

  __device__ float score(float dot, const Tag& query, const Tag& key) const {
    return fmaf(
        dot, scale * kLog2E,
        query.group == key.group ? key.offset : key.offset + arguments_.masked_score * kLog2E);
  }

  /// Where this head's part of a token's qkv row, or of its output row, begins.
  __device__ int64_t in_qkv(int token, Part part) const {
    return (int64_t{token} * 3 + part) * width + head * HeadSize;
  }
  __device__ int64_t in_output(int token) const { return int64_t{token} * width + head * HeadSize; }

  /// A slot's query, key or value. A slot without a token borrows the first one's, which its
  /// offset or its log sum then gives a share of zero.
  __device__ const T* row(int slot, Part part) const {
    return static_cast<const T*>(arguments_.qkv) + in_qkv(tokens_[slot < count ? slot : 0], part);
  }

  template <int Count>
  __device__ Words<Count> read_padding(Part part, int channel) const {
    const auto* pairs =
        reinterpret_cast<const float2*>(arguments_.padding + in_qkv(0, part) + channel);
    Words<Count> words;
#pragma unroll
    for (int i = 0; i < Count; ++i) words.at[i] = pack<T>(pairs[i].x, pairs[i].y);
    return words;
  }

  /// This lane's quarter of rows g and g + 8 of a tile.
  __device__ void read_tile(Quarter (&rows)[2], int slot, Part part) const {
    const Lane lane;
#pragma unroll
    for (int half = 0; half < 2; ++half)
      rows[half] =
          load_words<kQuarter>(row(slot + lane.g + 8 * half, part) + lane.t * 2 * kQuarter);
  }

  /// This lane's quarter of row g of the 8 shared rows that begin at `slot`.
  __device__ Quarter shared_quarter(const T* rows, int slot) const {
    const Lane lane;
    return load_words<kQuarter>(rows + (slot + lane.g) * kStride + lane.t * 2 * kQuarter);
  }

  /// Starts copying the keys to `first` and the values to `second`.
  __device__ void share_keys() const {
    constexpr int kPieces = HeadSize / 8;
    const int channel = threadIdx.x % kPieces * 8;
    for (int slot = threadIdx.x / kPieces; slot < divide_up(keys, kTile) * kTile;
         slot += blockDim.x / kPieces) {
      if (slot == count) continue;
      const T* key = row(slot, kKey) + channel;
      __pipeline_memcpy_async(first + slot * kStride + channel, key, 16);
      __pipeline_memcpy_async(second + slot * kStride + channel, key + width, 16);
    }
    if (threadIdx.x < 2 * kPieces && count < divide_up(keys, kTile) * kTile) {
      const bool key = threadIdx.x < kPieces;
      store_words((key ? first : second) + count * kStride + channel,
                  read_padding<4>(key ? kKey : kValue, channel));
    }
  }

  __device__ void wait_until_shared() const {
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
  }

 private:
  __host__ __device__ static int slots(const WindowArguments& arguments) {
    return divide_up(arguments.largest_count + (arguments.largest_count < arguments.window_size),
                     kTile) *
           kTile;
  }

  const WindowArguments& arguments_;
  int window_;
  int* tokens_;

 public:
  int head;
  int width;
  int count;
  int keys;
  float scale;
  T* first;
  T* second;
  Tag* tags;
  float2* sums;  ///< Going backwards: each query's log sum, and its dO . O.
};

/// Launches `Kernel::of<T, HeadSize>()`, with `roles` blocks for each head of each window.
template <typename Kernel>
void launch_over_windows(const WindowArguments& arguments, int roles, cudaStream_t stream) {
  const int tiles = divide_up(arguments.largest_count, kTile);
  const int warps = std::max(2, divide_up(tiles, divide_up(tiles, kMostWarps)));
  const dim3 blocks(arguments.windows * arguments.heads, roles);
  with_narrow_type(arguments.element, [&](auto type) {
    using T = decltype(type);
    const bool wide = arguments.head_size == 64;
    const size_t shared =
        wide ? Window<T, 64>::shared_bytes(arguments) : Window<T, 16>::shared_bytes(arguments);
    const auto kernel = wide ? Kernel::template of<T, 64>() : Kernel::template of<T, 16>();
    start(kernel, {blocks, dim3(warps * kWarp), shared}, stream, arguments);
  });
}

}  // namespace australis::ops::cuda
