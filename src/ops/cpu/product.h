#pragma once

#include "ops/cpu/matrix.h"

/// Matrix products on all threads.
namespace australis::ops::cpu {

/// The instructions that multiply. `amx` is bf16 through oneDNN's kernels in LibTorch.
enum class Arithmetic { fp32, int16, bf16, amx };

/// One fp32 value, or two 16-bit values that are neighbours along the axis that is summed.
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
  Buffer<float> units;  ///< int16 only: what 1 stands for in each line.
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
