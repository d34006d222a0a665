#pragma once

#include "ops/cuda/elements.cuh"

/// PTX's 16 by 8 by 16 product. Lane 4 g + t holds rows g and g + 8 of the left operand and of the
/// sums, column g of the right operand, and columns 2 t and 2 t + 1 of the sums. Any order of the
/// inner index will do if both operands share it, which lets a lane load consecutive values.
namespace australis::ops::cuda {

struct Lane {
  int g = threadIdx.x % kWarp / 4;
  int t = threadIdx.x % 4;
};

struct LeftTile {
  Word upper0;  ///< Row g, first half of the inner index.
  Word lower0;  ///< Row g + 8.
  Word upper1;
  Word lower1;
};

template <typename T>
__device__ void multiply_add(float (&sums)[4], const LeftTile& a, Word b0, Word b1) {
#define AUSTRALIS_SUMS "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
#if __CUDA_ARCH__ >= 800
#define AUSTRALIS_MMA(type)                                   \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type  \
      ".f32 "                                                 \
      "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
      : AUSTRALIS_SUMS                                        \
      : "r"(a.upper0), "r"(a.lower0), "r"(a.upper1), "r"(a.lower1), "r"(b0), "r"(b1))
  if constexpr (std::is_same_v<T, Bf16>) {
    AUSTRALIS_MMA("bf16");
  } else {
    AUSTRALIS_MMA("f16");
  }
#undef AUSTRALIS_MMA
#else
  // Turing has half the inner length, and no bf16, which choose_compute never picks there.
  if constexpr (std::is_same_v<T, Bf16>) __trap();
  const auto half = [&](Word upper, Word lower, Word b) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
        "{%0,%1,%2,%3};"
        : AUSTRALIS_SUMS
        : "r"(upper), "r"(lower), "r"(b));
  };
  half(a.upper0, a.lower0, b0);
  half(a.upper1, a.lower1, b1);
#endif
#undef AUSTRALIS_SUMS
}

/// Adds the dot products of rows g and g + 8 with each of 8 other rows. Each lane holds the same
/// quarter of its rows.
template <typename T, int Count>
__device__ void add_dot_products(float (&sums)[4], const Words<Count> (&rows)[2],
                                 const Words<Count>& other) {
#pragma unroll
  for (int i = 0; i < Count; i += 2) {
    multiply_add<T>(sums, {rows[0].at[i], rows[1].at[i], rows[0].at[i + 1], rows[1].at[i + 1]},
                    other.at[i], other.at[i + 1]);
  }
}

/// Two neighbouring tiles of sums, as the left operand of the next product.
template <typename T>
__device__ LeftTile as_left(const float (&first)[4], const float (&second)[4]) {
  return {pack<T>(first[0], first[1]), pack<T>(first[2], first[3]), pack<T>(second[0], second[1]),
          pack<T>(second[2], second[3])};
}

/// Adds `weights` (16 by 16) times the 16 rows in shared memory that begin at `rows`.
template <typename T, int Tiles>
__device__ void add_mixture(float (&sums)[Tiles][4], const LeftTile& weights, const T* rows,
                            int stride) {
  const int lane = threadIdx.x % kWarp;
  const auto address =
      static_cast<unsigned>(__cvta_generic_to_shared(rows + lane % 16 * stride + lane / 16 * 8));
#pragma unroll
  for (int tile = 0; tile < Tiles; tile += 2) {
    Word b[4];
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(b[0]), "=r"(b[1]), "=r"(b[2]), "=r"(b[3])
                 : "r"(address + 16 * tile)
                 : "memory");
    multiply_add<T>(sums[tile], weights, b[0], b[1]);
    multiply_add<T>(sums[tile + 1], weights, b[2], b[3]);
  }
}

/// Writes row g (`half` 0) or g + 8 of the sums, times `factor`, unless `row` is null. Neighbouring
/// lanes trade words so that each store fills whole 32-byte sectors.
template <typename T, int Tiles>
__device__ void store_row(T* row, const float (&sums)[Tiles][4], int half, float factor) {
  const int t = Lane().t;
  const bool odd = t % 2 == 1;
#pragma unroll
  for (int tile = 0; tile < Tiles; tile += 2) {
    const Word left = pack<T>(sums[tile][2 * half] * factor, sums[tile][2 * half + 1] * factor);
    const Word right =
        pack<T>(sums[tile + 1][2 * half] * factor, sums[tile + 1][2 * half + 1] * factor);
    const Word traded = __shfl_xor_sync(kAllLanes, odd ? left : right, 1);
    if (row != nullptr)
      store_words<2>(row + 8 * (tile + odd) + t / 2 * 4,
                     {odd ? traded : left, odd ? right : traded});
  }
}

}  // namespace australis::ops::cuda
