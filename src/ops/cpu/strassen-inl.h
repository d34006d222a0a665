// Large int16 products in fewer instructions, for AVX2 without VNNI. Highway includes this once for
// each instruction set.
#if defined(AUSTRALIS_STRASSEN_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AUSTRALIS_STRASSEN_INL_H
#undef AUSTRALIS_STRASSEN_INL_H
#else
#define AUSTRALIS_STRASSEN_INL_H
#endif

#include "ops/cpu/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace australis::ops::cpu::HWY_NAMESPACE {

/// A left side, as the seven factors of Strassen's method. Its products have the same bits as those
/// of multiply_panels.
class StrassenLeft {
 public:
  /// Making the right side's factors is repaid best by blocks of about this many rows.
  static constexpr int64_t kBlockRows = 384;
  /// A multiple of this many rows wastes no work.
  static constexpr int64_t kRowUnit = 8;

  /// Only the instruction set on which the gain has been measured suits.
  static bool suits(const Operand& right);
  /// Refers to `left`. False where the method would overflow, or would not repay its preparation.
  bool prepare(const Operand& left);
  /// The columns are whole pairs of panels.
  void multiply(const Operand& right, Range columns, const Output& output);

 private:
  void multiply_pair(const Operand& right, int64_t column, const Output& output);
  void finish_rows(int64_t row, const Operand& right, int64_t column, const Output& output) const;

  const Operand* left_ = nullptr;
  int64_t rows_ = 0;  // These two are those of one factor.
  int64_t depth_ = 0;
  Buffer<Word> factors_;       // (7, rows, depth)
  Buffer<Word> excesses_;      // (7, rows)
  Buffer<Word> right_factor_;  // (depth, kPanel)
  Buffer<Word> products_;      // (7, rows, kPanel)
};

}  // namespace australis::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
