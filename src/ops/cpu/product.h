#pragma once

#include "ops/cpu/matrix.h"

/// Matrix products on all threads.
namespace australis::ops::cpu {

/// The instructions that multiply. `amx` is bf16 through oneDNN's kernels in LibTorch. `int8` is
/// only for the backward side of a weight, on AVX2: see int8.cpp.
enum class Arithmetic { fp32, int16, bf16, amx, int8 };

/// int8 takes the summed axis in groups of this many values.
inline constexpr int64_t kInt8Group = 32;

/// One fp32 value, or two 16-bit or four 8-bit values from along the axis that is summed.
using Word = int32_t;

/// Either side of a product, rounded to words: `lines` vectors, each `depth` words long. The right
/// side is stored in panels of two SIMD vectors' worth of lines, as (panel, depth, line).
struct Operand {
  Arithmetic arithmetic = Arithmetic::fp32;
  int64_t lines = 0;
  int64_t depth = 0;
  int64_t line_stride = 0;  ///< In words, on the left side only.
  int64_t depth_stride = 0;
  const Word* data = nullptr;  ///< In `words`, or in a source that already had this form.
  Buffer<Word> words;
  /// For integers, what 1 stands for: in each line or, on the right side in int8, at each place
  /// along the lines.
  Buffer<float> units;
  /// On the right side in int8: the largest sum of squares in any half of each group.
  Buffer<float> group_squares;
  /// On the left side: whether the lines are long and in int16, and any four values can be added
  /// without overflow. The long lines of a right side always allow that.
  bool has_headroom = false;
};

/// What becomes of the sums while they are still in the cache.
enum class Step {
  store,          ///< result = sums + bias
  add,            ///< result = input + scale * sums
  gelu,           ///< result = sums + bias, if wanted; activated = gelu(sums + bias)
  gelu_gradient,  ///< result = sums * gelu'(input); activated = gelu(input), if wanted
};

struct Output {
  Step step = Step::store;
  Matrix result;
  Matrix input;
  Matrix activated;
  const float* bias = nullptr;
  float scale = 1;

  Output block(Range down, Range across) const {
    return {step,
            result.block(down, across),
            input.block(down, across),
            activated.block(down, across),
            bias ? bias + across.begin : nullptr,
            scale};
  }
};

void multiply(const Matrix& x, const Operand& right, const Output& output);

/// Adds scale * left^T right to the float32 `total`. The arithmetic is not `amx`.
void add_transposed_product(const Matrix& left, const Matrix& right, Arithmetic arithmetic,
                            float scale, const Matrix& total);

}  // namespace australis::ops::cpu
