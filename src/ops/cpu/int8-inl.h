// Products in int8, for gradients. Highway includes this once for each instruction set.
#if defined(AUSTRALIS_INT8_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AUSTRALIS_INT8_INL_H
#undef AUSTRALIS_INT8_INL_H
#else
#define AUSTRALIS_INT8_INL_H
#endif

#include "ops/cpu/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace australis::ops::cpu::HWY_NAMESPACE {

/// Makes room for `lines` vectors of `length` values, which is a multiple of kInt8Group.
void shape_int8(int64_t lines, int64_t length, Operand& right);

/// Takes the columns of kInt8Group rows as the values of the lines from `first` on.
void fill_int8_group(const Matrix& source, const Operand& right, int64_t first);

/// The left side of source right, which serves with that right side alone.
void int8_left(const Matrix& source, const Operand& right, Operand& left);

void sum_int8_tile(const Operand& left, int64_t row, const Operand& right, int64_t column,
                   Ahead ahead, float* tile);

}  // namespace australis::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
