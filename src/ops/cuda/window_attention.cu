#include "ops/cuda/window.cuh"

namespace australis::ops::cuda {
namespace {

// Keys are taken this many tiles at a time, with a running maximum and sum for the softmax.
constexpr int kTilesAtOnce = 3;

__device__ float quad_max(float value) {
  value = fmaxf(value, __shfl_xor_sync(kAllLanes, value, 1));
  return fmaxf(value, __shfl_xor_sync(kAllLanes, value, 2));
}

template <typename T, int HeadSize>
__global__ void __launch_bounds__(kMostWarps* kWarp, 4)
    attend(const __grid_constant__ WindowArguments arguments) {
  using View = Window<T, HeadSize>;
  const View window(arguments);
  const Lane lane;
  int slot = threadIdx.x / kWarp * kTile;
  typename View::Quarter queries[2];
  window.share_keys();
  window.read_tile(queries, slot, kQuery);
  window.wait_until_shared();

  while (slot < window.count) {
    const Tag own[2]{window.tags[slot + lane.g], window.tags[slot + lane.g + 8]};
    float mixed[View::kTiles][4]{};
    float highest[2]{-INFINITY, -INFINITY};
    float total[2]{};
    for (int key = 0; key < window.keys; key += kTilesAtOnce * kTile) {
      float scores[2 * kTilesAtOnce][4]{};
      float raised[2]{highest[0], highest[1]};
#pragma unroll
      for (int part = 0; part < 2 * kTilesAtOnce; ++part) {
        if (key + part / 2 * kTile >= window.keys) break;
        add_dot_products<T>(scores[part], queries,
                            window.shared_quarter(window.first, key + 8 * part));
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          scores[part][i] = window.score(scores[part][i], own[i / 2],
                                         window.tags[key + 8 * part + 2 * lane.t + i % 2]);
          raised[i / 2] = fmaxf(raised[i / 2], scores[part][i]);
        }
      }
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        raised[half] = quad_max(raised[half]);
        const float fade = exp2f(highest[half] - raised[half]);
        highest[half] = raised[half];
        total[half] *= fade;
#pragma unroll
        for (auto& sums : mixed) sums[2 * half] *= fade, sums[2 * half + 1] *= fade;
      }
#pragma unroll
      for (int tile = 0; tile < kTilesAtOnce; ++tile) {
        if (key + tile * kTile >= window.keys) break;
#pragma unroll
        for (int i = 0; i < 8; ++i) {
          float& score = scores[2 * tile + i / 4][i % 4];
          score = exp2f(score - highest[i % 4 / 2]);
          total[i % 4 / 2] += score;
        }
        add_mixture(mixed, as_left<T>(scores[2 * tile], scores[2 * tile + 1]),
                    window.second + (key + tile * kTile) * View::kStride, View::kStride);
      }
    }

    const int tokens[2]{window.token(slot + lane.g), window.token(slot + lane.g + 8)};
    slot += blockDim.x / kWarp * kTile;
    if (slot < window.count) window.read_tile(queries, slot, kQuery);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int token = tokens[half];
      const float sum = lane_sum<4>(total[half]);
      store_row(token < 0 ? nullptr : static_cast<T*>(arguments.output) + window.in_output(token),
                mixed, half, 1 / sum);
      if (arguments.log_sum != nullptr && token >= 0 && lane.t == 0) {
        arguments.log_sum[int64_t{token} * arguments.heads + window.head] =
            highest[half] + log2f(sum);
      }
    }
  }
}

struct Attend {
  template <typename T, int HeadSize>
  static auto of() {
    return attend<T, HeadSize>;
  }
};

}  // namespace

void launch_window_attention(const WindowArguments& arguments, cudaStream_t stream) {
  launch_over_windows<Attend>(arguments, 1, stream);
}

}  // namespace australis::ops::cuda
