#pragma once

#include "ops/cpu/product.h"

namespace australis::ops::cpu {

/// Whether this CPU has AMX for bf16, and LibTorch can use it.
bool has_amx();

/// AMX takes the summed axis in runs of this many values.
inline constexpr int64_t kAmxRun = 32;

/// The (left.lines, width) sums of bf16 rows with one panel, valid until the thread's next call.
const float* sum_with_amx(const Operand& left, const Word* panel, int64_t width);

}  // namespace australis::ops::cpu
