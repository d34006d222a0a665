// With shares P, their gradient dP = dO V^T, and delta = dO . O for each query, the scores'
// gradient is P (dP - delta). One block sums it over keys for the queries' gradient, and another
// over queries for the keys' and values', so neither needs atomics or more than 48 KiB.
#include "ops/cuda/window.cuh"

namespace australis::ops::cuda {
namespace {

// This lane's part of dO . O for a token, with the words of dO that it read.
template <typename T, int Count>
__device__ float read_output_gradient(const WindowArguments& arguments, int64_t index,
                                      Words<Count>& gradient) {
  gradient = load_words<Count>(static_cast<const T*>(arguments.d_output) + index);
  const auto output = load_words<Count>(static_cast<const T*>(arguments.output) + index);
  float sum = 0;
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    const float2 a = unpack<T>(gradient.at[i]);
    const float2 b = unpack<T>(output.at[i]);
    sum += a.x * b.x + a.y * b.y;
  }
  return sum;
}

// Infinite for a slot without a token, so that its shares are zero.
__device__ float read_log_sum(const WindowArguments& arguments, int token, int head) {
  return token < 0 ? INFINITY : arguments.log_sum[int64_t{token} * arguments.heads + head];
}

template <typename T, int HeadSize>
__device__ void for_queries(const WindowArguments& arguments) {
  using View = Window<T, HeadSize>;
  const View window(arguments);
  const Lane lane;
  window.share_keys();
  window.wait_until_shared();

  for (int slot = threadIdx.x / kWarp * kTile; slot < window.count;
       slot += blockDim.x / kWarp * kTile) {
    typename View::Quarter queries[2];
    typename View::Quarter d_output[2]{};
    int tokens[2];
    Tag own[2];
    float log_sum[2];
    float delta[2]{};
    window.read_tile(queries, slot, kQuery);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      tokens[half] = window.token(slot + lane.g + 8 * half);
      own[half] = window.tags[slot + lane.g + 8 * half];
      log_sum[half] = read_log_sum(arguments, tokens[half], window.head);
      if (tokens[half] >= 0) {
        delta[half] = read_output_gradient<T>(
            arguments, window.in_output(tokens[half]) + lane.t * HeadSize / 4, d_output[half]);
      }
    }
    for (float& part : delta) part = lane_sum<4>(part);

    float d_queries[View::kTiles][4]{};
    for (int key = 0; key < window.keys; key += kTile) {
      float d_scores[2][4]{};
#pragma unroll
      for (int part = 0; part < 2; ++part) {
        float dots[4]{};
        add_dot_products<T>(dots, queries, window.shared_quarter(window.first, key + 8 * part));
        add_dot_products<T>(d_scores[part], d_output,
                            window.shared_quarter(window.second, key + 8 * part));
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          const float score =
              window.score(dots[i], own[i / 2], window.tags[key + 8 * part + 2 * lane.t + i % 2]);
          d_scores[part][i] = exp2f(score - log_sum[i / 2]) * (d_scores[part][i] - delta[i / 2]);
        }
      }
      add_mixture(d_queries, as_left<T>(d_scores[0], d_scores[1]),
                  window.first + key * View::kStride, View::kStride);
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      T* row = tokens[half] < 0
                   ? nullptr
                   : static_cast<T*>(arguments.d_qkv) + window.in_qkv(tokens[half], kQuery);
      store_row(row, d_queries, half, window.scale);
    }
  }
}

// The queries go to `first`, and dO to `second`.
template <typename T, int HeadSize>
__device__ void share_queries(const WindowArguments& arguments, const Window<T, HeadSize>& window) {
  constexpr int kPieces = HeadSize / 8;
  constexpr int kStride = Window<T, HeadSize>::kStride;
  const int channel = threadIdx.x % kPieces * 8;
#pragma unroll 3
  for (int slot = threadIdx.x / kPieces; slot < divide_up(window.count, kTile) * kTile;
       slot += blockDim.x / kPieces) {
    const int token = window.token(slot);
    __pipeline_memcpy_async(window.first + slot * kStride + channel,
                            window.row(slot, kQuery) + channel, 16);
    const float log_sum = read_log_sum(arguments, token, window.head);
    Words<4> gradient;
    const float delta = lane_sum<kPieces>(read_output_gradient<T>(
        arguments, window.in_output(token < 0 ? window.token(0) : token) + channel, gradient));
    store_words(window.second + slot * kStride + channel, gradient);
    if (channel == 0) window.sums[slot] = {log_sum, delta};
  }
}

template <typename T, int HeadSize>
__device__ void for_keys(const WindowArguments& arguments) {
  using View = Window<T, HeadSize>;
  const View window(arguments);
  const Lane lane;
  share_queries(arguments, window);
  window.wait_until_shared();

  const int wanted = arguments.d_padding != nullptr ? window.keys : window.count;
  for (int slot = threadIdx.x / kWarp * kTile; slot < wanted; slot += blockDim.x / kWarp * kTile) {
    typename View::Quarter keys[2];
    typename View::Quarter values[2];
    window.read_tile(keys, slot, kKey);
    window.read_tile(values, slot, kValue);
    const Tag own[2]{window.tags[slot + lane.g], window.tags[slot + lane.g + 8]};
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (slot + lane.g + 8 * half != window.count || wanted == window.count) continue;
      keys[half] = window.template read_padding<View::kQuarter>(kKey, lane.t * HeadSize / 4);
      values[half] = window.template read_padding<View::kQuarter>(kValue, lane.t * HeadSize / 4);
    }

    float d_keys[View::kTiles][4]{};
    float d_values[View::kTiles][4]{};
    for (int query = 0; query < window.count; query += kTile) {
      float shares[2][4]{};
      float d_scores[2][4]{};
#pragma unroll
      for (int part = 0; part < 2; ++part) {
        add_dot_products<T>(shares[part], keys,
                            window.shared_quarter(window.first, query + 8 * part));
        add_dot_products<T>(d_scores[part], values,
                            window.shared_quarter(window.second, query + 8 * part));
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          const int other = query + 8 * part + 2 * lane.t + i % 2;
          const auto [log_sum, delta] = window.sums[other];
          shares[part][i] =
              exp2f(window.score(shares[part][i], window.tags[other], own[i / 2]) - log_sum);
          d_scores[part][i] = shares[part][i] * (d_scores[part][i] - delta);
        }
      }
      add_mixture(d_values, as_left<T>(shares[0], shares[1]), window.second + query * View::kStride,
                  View::kStride);
      add_mixture(d_keys, as_left<T>(d_scores[0], d_scores[1]),
                  window.first + query * View::kStride, View::kStride);
    }

    const auto store = [&](const float (&sums)[View::kTiles][4], Part part, float factor) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int own_slot = slot + lane.g + 8 * half;
        const int token = window.token(own_slot);
        store_row(
            token < 0 ? nullptr : static_cast<T*>(arguments.d_qkv) + window.in_qkv(token, part),
            sums, half, factor);
        if (token >= 0 || own_slot >= wanted) continue;
#pragma unroll
        for (int i = 0; i < 2 * View::kTiles; ++i) {
          atomicAdd(arguments.d_padding + window.in_qkv(0, part) + i / 2 * 8 + 2 * lane.t + i % 2,
                    sums[i / 2][2 * half + i % 2] * factor);
        }
      }
    };
    store(d_keys, kKey, window.scale);
    store(d_values, kValue, 1);
  }
}

template <typename T, int HeadSize>
__global__ void __launch_bounds__(kMostWarps* kWarp, 3)
    attend_backwards(const __grid_constant__ WindowArguments arguments) {
  if (blockIdx.y == 0) {
    for_keys<T, HeadSize>(arguments);
  } else {
    for_queries<T, HeadSize>(arguments);
  }
}

struct AttendBackwards {
  template <typename T, int HeadSize>
  static auto of() {
    return attend_backwards<T, HeadSize>;
  }
};

}  // namespace

void launch_window_attention_gradient(const WindowArguments& arguments, cudaStream_t stream) {
  launch_over_windows<AttendBackwards>(arguments, 2, stream);
}

}  // namespace australis::ops::cuda
