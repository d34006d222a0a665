#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>

#include "ops/cuda/launch.h"
#include "ops/cuda/start.cuh"

/// Loads, stores and conversions. A Word holds two 16-bit values.
namespace australis::ops::cuda {

using Word = uint32_t;
using Bf16 = __nv_bfloat16;
using Fp16 = __half;

constexpr int kWarp = 32;
constexpr unsigned kAllLanes = 0xffffffff;

template <typename Count>
__host__ __device__ constexpr Count divide_up(Count count, int size) {
  return (count + size - 1) / size;
}

/// Calls `function` with a value of the 16-bit type.
template <typename Function>
void with_narrow_type(Element element, Function function) {
  element == Element::bf16 ? function(Bf16()) : function(Fp16());
}

template <typename T>
__device__ Word pack(float low, float high) {
  if constexpr (std::is_same_v<T, Bf16>) {
    const auto pair = __floats2bfloat162_rn(low, high);
    return reinterpret_cast<const Word&>(pair);
  } else {
    const auto pair = __floats2half2_rn(low, high);
    return reinterpret_cast<const Word&>(pair);
  }
}

template <typename T>
__device__ float2 unpack(Word word) {
  if constexpr (std::is_same_v<T, Bf16>) {
    return {__uint_as_float(word << 16), __uint_as_float(word & 0xffff0000)};
  } else {
    return __half22float2(reinterpret_cast<const __half2&>(word));
  }
}

/// Words that move in one or two instructions.
template <int Count>
struct alignas(Count >= 4 ? 16 : 4 * Count) Words {
  Word at[Count];
};

template <int Count>
__device__ Words<Count> load_words(const void* address) {
  return *static_cast<const Words<Count>*>(address);
}

template <int Count>
__device__ void store_words(void* address, const Words<Count>& words) {
  *static_cast<Words<Count>*>(address) = words;
}

/// Eight consecutive values, widened.
struct alignas(16) Eight {
  float at[8];
};

template <typename T>
__device__ Eight widen(const Words<4>& words) {
  Eight values;
#pragma unroll
  for (int i = 0; i < 4; ++i) reinterpret_cast<float2*>(values.at)[i] = unpack<T>(words.at[i]);
  return values;
}

template <typename T>
__device__ Words<4> narrow(const Eight& values) {
  Words<4> words;
#pragma unroll
  for (int i = 0; i < 4; ++i) words.at[i] = pack<T>(values.at[2 * i], values.at[2 * i + 1]);
  return words;
}

template <typename T>
__device__ Eight load_eight(const T* address) {
  if constexpr (std::is_same_v<T, float>) {
    return *reinterpret_cast<const Eight*>(address);
  } else {
    return widen<T>(load_words<4>(address));
  }
}

template <typename T>
__device__ void store_eight(T* address, const Eight& values) {
  if constexpr (std::is_same_v<T, float>) {
    *reinterpret_cast<Eight*>(address) = values;
  } else {
    store_words(address, narrow<T>(values));
  }
}

/// An absent array reads as zeros, and ignores stores.
inline __device__ Eight load_eight(Array array, int64_t index) {
  if (array.data == nullptr) return {};
  if (array.element == Element::fp32)
    return load_eight(static_cast<const float*>(array.data) + index);
  if (array.element == Element::bf16)
    return load_eight(static_cast<const Bf16*>(array.data) + index);
  return load_eight(static_cast<const Fp16*>(array.data) + index);
}

inline __device__ void store_eight(Array array, int64_t index, const Eight& values) {
  if (array.data == nullptr) return;
  if (array.element == Element::fp32)
    return store_eight(static_cast<float*>(array.data) + index, values);
  if (array.element == Element::bf16)
    return store_eight(static_cast<Bf16*>(array.data) + index, values);
  store_eight(static_cast<Fp16*>(array.data) + index, values);
}

/// The sum over each aligned run of `Lanes` lanes, in all of them.
template <int Lanes = kWarp>
__device__ float lane_sum(float value) {
#pragma unroll
  for (int distance = Lanes / 2; distance > 0; distance /= 2)
    value += __shfl_xor_sync(kAllLanes, value, distance);
  return value;
}

/// Sums each of `values` over the threads that share a threadIdx.y. Every thread of the block calls
/// it.
template <int Count>
__device__ void row_sums(float (&values)[Count]) {
  __shared__ float partial[Count][1024 / kWarp];
  const int warps = blockDim.x / kWarp;
  const int first = threadIdx.y * warps;
#pragma unroll
  for (int i = 0; i < Count; ++i) values[i] = lane_sum(values[i]);
  if (warps == 1) return;
  __syncthreads();
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    if (threadIdx.x % kWarp == 0) partial[i][first + threadIdx.x / kWarp] = values[i];
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    values[i] = 0;
    for (int warp = 0; warp < warps; ++warp) values[i] += partial[i][first + warp];
  }
}

}  // namespace australis::ops::cuda
