// The single-threaded steps of a product. Highway includes this once for each instruction set.
#if defined(AUSTRALIS_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AUSTRALIS_PRODUCT_INL_H
#undef AUSTRALIS_PRODUCT_INL_H
#else
#define AUSTRALIS_PRODUCT_INL_H
#endif

#include "ops/cpu/product.h"
#include "ops/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace australis::ops::cpu::HWY_NAMESPACE {

/// The sums that stay in registers: kTileRows by kPanel.
inline constexpr int64_t kTileRows = kLanes == 16 ? 8 : 6;
inline constexpr int64_t kPanel = 2 * kLanes;

/// The low 16 bits of each lane are values * factor, rounded. Floats near 1.5 * 2^23 are whole.
HWY_INLINE Ints round_to_short(Floats values, Floats factor) {
  return hn::BitCast(kInts, hn::MulAdd(values, factor, all(3 << 22)));
}

/// The left side of source y. It may refer to the source.
void left_from_rows(const Matrix& source, Arithmetic arithmetic, Operand& left);
/// The left side of source^T y.
void left_from_columns(const Matrix& source, Arithmetic arithmetic, Operand& left);

/// Makes room for `lines` vectors of `length` values.
void shape_right(int64_t lines, int64_t length, Arithmetic arithmetic, Operand& right);

/// Where in a right side a source goes.
struct Place {
  int64_t line = 0;        ///< It begins a panel.
  int64_t value = 0;       ///< Even, and 0 for whole lines: those from rows, and all in int16.
  bool streaming = false;  ///< Whether to write past the cache.
};

/// These take the source's rows, or its columns, as lines.
void fill_from_rows(const Matrix& source, const Operand& right, Place place);
void fill_from_columns(const Matrix& source, const Operand& right, Place place);

inline void right_from_rows(const Matrix& source, Arithmetic arithmetic, Operand& right) {
  shape_right(source.rows, source.columns, arithmetic, right);
  fill_from_rows(source, right, {});
}

inline void right_from_columns(const Matrix& source, Arithmetic arithmetic, Operand& right) {
  shape_right(source.columns, source.rows, arithmetic, right);
  fill_from_columns(source, right, {});
}

/// Memory to fetch during a tile, one `stride` further at each word of depth.
struct Ahead {
  const std::byte* data;
  int64_t stride;
};

/// Takes the sums of these rows and columns, kPanel to a row, to the output.
void finish_tile(const float* sums, Range rows, Range columns, Arithmetic arithmetic,
                 const Output& output);

/// Starts to fetch what finish_tile will read and write.
HWY_INLINE void prefetch_output(const Output& output, Range rows, Range columns) {
  for (const auto* matrix : {&output.result, &output.input, &output.activated}) {
    if (!*matrix) continue;
    for (int64_t row = rows.begin; row < rows.end; ++row)
      prefetch(matrix->row(row, columns.begin), columns.size());
  }
}

/// Computes the given columns of the output. They begin a panel.
void multiply_panels(const Operand& left, const Operand& right, Range columns,
                     const Output& output);

inline void multiply_operands(const Operand& left, const Operand& right, const Output& output) {
  multiply_panels(left, right, {0, right.lines}, output);
}

}  // namespace australis::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
