#pragma once

#include "ops/cuda/elements.cuh"

namespace australis::ops::cuda {

/// Replaces `values` with their GELU, and multiplies `slopes` by its derivative.
inline __device__ void through_gelu(Eight& values, Eight& slopes) {
  // (1 + tanh(u)) / 2 is the logistic function of 2 u = kLinear x + kCubic x^3.
  constexpr float kLinear = 1.5957691F;
  constexpr float kCubic = kLinear * 0.044715F;
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const float value = values.at[i];
    const float square = value * value;
    const float gate = __fdividef(1, 1 + __expf(-value * fmaf(kCubic, square, kLinear)));
    values.at[i] = value * gate;
    slopes.at[i] *= fmaf(values.at[i] * (1 - gate), fmaf(3 * kCubic, square, kLinear), gate);
  }
}

}  // namespace australis::ops::cuda
