#pragma once

#include "ops/cpu/product.h"

/// Kernels in kernels.h states what these compute.
namespace australis::ops::cpu {

struct WindowAttention {
  Matrix qkv;
  const float* padding;
  const int32_t* tokens;  ///< The tables of Windows.
  const int32_t* groups;
  const int32_t* counts;
  int64_t windows;
  int64_t slots;
  int64_t heads;
  float masked_score;
  Arithmetic arithmetic;
};

void attend_in_windows(const WindowAttention& job, const Matrix& output);

/// `padding` may be absent. Otherwise it holds zeros, and gets each window's share in one row.
void window_gradient(const WindowAttention& job, const Matrix& dy, const Matrix& qkv,
                     const Matrix& padding);

struct LevelAttention {
  Matrix keys;  ///< (levels * columns, length)
  Matrix bias;  ///< (levels, length)
  int64_t queries;
  int64_t heads;
  int64_t width;
};

void attend_over_levels(const LevelAttention& job, const Matrix& output);
void level_gradient(const LevelAttention& job, const Matrix& dy, const Matrix& keys);

}  // namespace australis::ops::cpu
