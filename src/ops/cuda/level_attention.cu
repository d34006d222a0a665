// A block serves one column, whose keys it holds in shared memory as float32.
#include "ops/cuda/elements.cuh"

namespace australis::ops::cuda {
namespace {

constexpr int kThreads = 128;
constexpr size_t kSharedLimit = 48 << 10;

size_t key_bytes(const LevelArguments& a) { return sizeof(float) * a.levels * a.length; }

size_t gradient_bytes(const LevelArguments& a) {
  return key_bytes(a) + sizeof(Fp16) * a.queries * a.width +
         sizeof(float) * a.levels * a.queries * a.heads;
}

// Where row `row` of this block's column begins, in an array (rows, columns, length).
__device__ int64_t start_of(const LevelArguments& a, int row, int length) {
  return (int64_t{row} * a.columns + blockIdx.x) * length;
}

// Copies the column's keys, adds the bias, and turns the scores into shares of 1 over the levels.
template <typename T>
__device__ void share_keys(const LevelArguments& a, float* keys) {
#pragma unroll 2
  for (int i = threadIdx.x * 8; i < a.levels * a.length; i += kThreads * 8) {
    const int level = i / a.length;
    Eight values = load_eight(static_cast<const T*>(a.keys) + start_of(a, level, a.length) +
                              (i - level * a.length));
    const Eight bias = load_eight(a.bias + i);
#pragma unroll
    for (int j = 0; j < 8; ++j) values.at[j] += bias.at[j];
    store_eight(keys + i, values);
  }
  __syncthreads();
  for (int pair = threadIdx.x; pair < a.queries * a.heads; pair += kThreads) {
    float* scores = keys + a.width + pair;
    float highest = -INFINITY;
    float total = 0;
    for (int level = 0; level < a.levels; ++level)
      highest = fmaxf(highest, scores[level * a.length]);
    for (int level = 0; level < a.levels; ++level)
      total += scores[level * a.length] = __expf(scores[level * a.length] - highest);
    const float inverse = 1 / total;
    for (int level = 0; level < a.levels; ++level) scores[level * a.length] *= inverse;
  }
  __syncthreads();
}

__device__ void add_scaled(float4& sum, float share, float4 value) {
  sum = {fmaf(share, value.x, sum.x), fmaf(share, value.y, sum.y), fmaf(share, value.z, sum.z),
         fmaf(share, value.w, sum.w)};
}

template <typename T>
__device__ float4 load_four(const T* address) {
  const auto words = load_words<2>(address);
  const float2 low = unpack<T>(words.at[0]);
  const float2 high = unpack<T>(words.at[1]);
  return {low.x, low.y, high.x, high.y};
}

template <typename T>
__device__ void store_four(T* address, float4 values) {
  store_words<2>(address, {pack<T>(values.x, values.y), pack<T>(values.z, values.w)});
}

// Gives each thread four channels of one head, and every `step`-th row from `first`.
template <typename Body>
__device__ void over_channels(const LevelArguments& a, Body body) {
  const int across = min(a.width / 4, kThreads);
  const int step = kThreads / across;
  const int first = threadIdx.x / across;
  if (first >= step) return;
  for (int channel = threadIdx.x % across * 4; channel < a.width; channel += 4 * across)
    body(channel, channel / (a.width / a.heads), first, step);
}

template <typename T>
__global__ void __launch_bounds__(kThreads) attend(const LevelArguments a) {
  await_predecessor();
  extern __shared__ __align__(16) float keys[];
  share_keys<T>(a, keys);
  over_channels(a, [&](int channel, int head, int first, int step) {
    for (int query = first; query < a.queries; query += step) {
      float4 sum{};
#pragma unroll 3
      for (int level = 0; level < a.levels; ++level) {
        const float* row = keys + level * a.length;
        add_scaled(sum, row[a.width + query * a.heads + head],
                   *reinterpret_cast<const float4*>(row + channel));
      }
      store_four(static_cast<T*>(a.output) + start_of(a, query, a.width) + channel, sum);
    }
  });
}

template <typename T>
__global__ void __launch_bounds__(kThreads) attend_backwards(const LevelArguments a) {
  await_predecessor();
  extern __shared__ __align__(16) float keys[];
  const int pairs = a.queries * a.heads;
  const int head_size = a.width / a.heads;
  T* dy = reinterpret_cast<T*>(keys + a.levels * a.length);
  float* d_shares = reinterpret_cast<float*>(dy + a.queries * a.width);
  T* d_keys = static_cast<T*>(a.d_keys);
#pragma unroll 4
  for (int i = threadIdx.x * 8; i < a.queries * a.width; i += kThreads * 8) {
    store_words(dy + i, load_words<4>(static_cast<const T*>(a.d_output) +
                                      start_of(a, i / a.width, a.width) + i % a.width));
  }
  share_keys<T>(a, keys);

  over_channels(a, [&](int channel, int head, int first, int step) {
    for (int level = first; level < a.levels; level += step) {
      float4 sum{};
      for (int query = 0; query < a.queries; ++query) {
        add_scaled(sum, keys[level * a.length + a.width + query * a.heads + head],
                   load_four(dy + query * a.width + channel));
      }
      store_four(d_keys + start_of(a, level, a.length) + channel, sum);
    }
  });
  for (int i = threadIdx.x; i < a.levels * pairs; i += kThreads) {
    const int pair = i % pairs;
    const float* values = keys + i / pairs * a.length + pair % a.heads * head_size;
    float sum = 0;
    // Each lane starts at another channel, to spread its reads over the banks.
    for (int done = 0, channel = threadIdx.x * 4 % head_size; done < head_size; done += 4) {
      const float4 value = *reinterpret_cast<const float4*>(values + channel);
      const float4 slope = load_four(dy + pair * head_size + channel);
      sum += value.x * slope.x + value.y * slope.y + value.z * slope.z + value.w * slope.w;
      channel = channel + 4 == head_size ? 0 : channel + 4;
    }
    d_shares[i] = sum;
  }
  __syncthreads();
  for (int pair = threadIdx.x; pair < a.length - a.width; pair += kThreads) {
    const float* shares = keys + a.width + pair;
    float mean = 0;
    for (int level = 0; level < a.levels && pair < pairs; ++level)
      mean += shares[level * a.length] * d_shares[level * pairs + pair];
    for (int level = 0; level < a.levels; ++level) {
      d_keys[start_of(a, level, a.length) + a.width + pair] = T(
          pair < pairs ? shares[level * a.length] * (d_shares[level * pairs + pair] - mean) : 0.0F);
    }
  }
}

}  // namespace

bool level_attention_fits(const LevelArguments& arguments) {
  return gradient_bytes(arguments) <= kSharedLimit;
}

void launch_level_attention(const LevelArguments& arguments, cudaStream_t stream) {
  with_narrow_type(arguments.element, [&](auto type) {
    start(attend<decltype(type)>, {dim3(arguments.columns), dim3(kThreads), key_bytes(arguments)},
          stream, arguments);
  });
}

void launch_level_attention_gradient(const LevelArguments& arguments, cudaStream_t stream) {
  with_narrow_type(arguments.element, [&](auto type) {
    start(attend_backwards<decltype(type)>,
          {dim3(arguments.columns), dim3(kThreads), gradient_bytes(arguments)}, stream, arguments);
  });
}

}  // namespace australis::ops::cuda
