// Rounds matrices to words, in the order in which a product reads them.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/operands.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>

#include <cfloat>

#include "ops/cpu/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace australis::ops::cpu::HWY_NAMESPACE {
namespace {

// Rows that a pass down the columns reads side by side.
constexpr int64_t kRowsAtOnce = 16;

int64_t depth_of(int64_t length, Arithmetic arithmetic) {
  return arithmetic == Arithmetic::fp32 ? length : divide_up(length, 2);
}

// Strassen's and Winograd's methods add up four values, and only lines this long repay them.
constexpr float kRoomyLimit = 8191;
constexpr float kFullLimit = 32767;
constexpr int64_t kLongLine = 256;
constexpr float kRoomyOutlier = 24;  // In units of the RMS, which then keeps over 8 bits.

enum class Side { left, right };

// The finest unit at which a line's values are within `limit` and its Euclidean norm is at most
// 46,000. By Cauchy-Schwarz no sum over two such lines overflows 32 bits, whatever the outliers.
HWY_INLINE Floats unit_for(Floats squares, Floats peak, int64_t length, float limit) {
  const Floats norm = hn::Sqrt(squares + all(FLT_MIN * length));  // Squares may have underflowed.
  const Floats unit = hn::Max(norm * all(1.F / 46000), peak * all(1 / limit));
  return hn::MulAdd(norm, all(0), unit);  // Max may drop a NaN, which must reach the output.
}

struct Quantised {
  float unit;
  bool has_headroom;
};

// Writes whole vectors.
Quantised quantise_row(Row row, int64_t length, Side side, Word* words) {
  const auto for_each_pair = [&](auto visit) AUSTRALIS_INLINE {
    int64_t i = 0;
    for (; i + 2 * kLanes <= length; i += 2 * kLanes) visit(i, load(row, i), load(row, i + kLanes));
    if (i == length) return;
    const int64_t low = std::min(kLanes, length - i);
    visit(i, load(row, i, low), load(row, i + low, length - i - low));
  };
  Floats squares = all(0);
  Floats peak = all(0);
  for_each_pair([&](int64_t /*index*/, Floats low, Floats high) AUSTRALIS_INLINE {
    squares += hn::MulAdd(low, low, high * high);
    peak = hn::Max(peak, hn::Max(hn::Abs(low), hn::Abs(high)));
  });
  squares = hn::SumOfLanes(kFloats, squares);
  peak = hn::MaxOfLanes(kFloats, peak);
  // Headroom would leave the other values of a row with a great outlier too few bits.
  const float outlier = hn::GetLane(peak) / kRoomyOutlier;
  const bool has_headroom =
      length >= kLongLine &&
      (side == Side::right || outlier * outlier * length <= hn::GetLane(squares));
  const Floats unit = unit_for(squares, peak, length, has_headroom ? kRoomyLimit : kFullLimit);
  const Floats factor = all(1) / unit;
  for_each_pair([&](int64_t index, Floats low, Floats high) AUSTRALIS_INLINE {
    const auto pairs = hn::ConcatEven(kShorts, hn::BitCast(kShorts, round_to_short(high, factor)),
                                      hn::BitCast(kShorts, round_to_short(low, factor)));
    hn::Store(hn::BitCast(kInts, pairs), kInts, words + index / 2);
  });
  return {hn::GetLane(unit), has_headroom};
}

void find_column_units(const Matrix source, float* units) {
  thread_local Buffer<float> buffer;
  const int64_t padded = round_up(source.columns, kLanes);
  float* peaks = buffer.reserve(padded);
  std::fill_n(peaks, padded, 0.F);
  std::fill_n(units, padded, 0.F);
  const float limit = source.rows >= kLongLine ? kRoomyLimit : kFullLimit;
  for (int64_t top = 0; top < source.rows; top += kRowsAtOnce) {
    const int64_t bottom = std::min(top + kRowsAtOnce, source.rows);
    for_each_vector(source.columns, [&](int64_t i, int64_t n) AUSTRALIS_INLINE {
      Floats squares = load(units, i);
      Floats peak = load(peaks, i);
      for (int64_t row = top; row < bottom; ++row) {
        const Floats values = load(source.row(row), i, n);
        squares = hn::MulAdd(values, values, squares);
        peak = hn::Max(peak, hn::Abs(values));
      }
      store(bottom < source.rows ? squares : unit_for(squares, peak, source.rows, limit), units, i);
      store(peak, peaks, i);
    });
  }
}

template <Arithmetic kArithmetic>
HWY_INLINE Ints join(Floats low, Floats high, Floats factor) {
  if constexpr (kArithmetic == Arithmetic::int16) {
    return hn::OrAnd(hn::ShiftLeft<16>(round_to_short(high, factor)), round_to_short(low, factor),
                     hn::Set(kInts, 0xFFFF));
  } else {
    const hn::Repartition<hwy::bfloat16_t, FloatTag> halves;
    const auto both = hn::BitCast(kShorts, hn::OrderedDemote2To(halves, low, high));
    const auto upper = hn::ConcatUpperUpper(kShorts, both, both);
    return hn::BitCast(kInts, hn::InterleaveWholeLower(kShorts, both, upper));
  }
}

HWY_INLINE void put(Ints words, Word* to, bool streaming) {
  streaming ? hn::Stream(words, kInts, to) : hn::Store(words, kInts, to);
}

struct Destination {
  Word* words;
  int64_t panel_stride;
  int64_t depth_stride;
  float* units;
  bool streaming = false;
};

template <Arithmetic kArithmetic>
void round_columns(const Matrix source, const Destination to) {
  constexpr int64_t kRowsPerWord = kArithmetic == Arithmetic::fp32 ? 1 : 2;
  if constexpr (kArithmetic == Arithmetic::int16) find_column_units(source, to.units);
  for (int64_t top = 0; top < source.rows; top += kRowsAtOnce) {
    const int64_t bottom = std::min(top + kRowsAtOnce, source.rows);
    for_each_vector(source.columns, [&](int64_t i, int64_t n) AUSTRALIS_INLINE {
      const Floats factor = kArithmetic == Arithmetic::int16 ? all(1) / load(to.units, i) : all(1);
      Word* words = to.words + i / kPanel * to.panel_stride + i % kPanel +
                    top / kRowsPerWord * to.depth_stride;
      for (int64_t row = top; row < bottom; row += kRowsPerWord, words += to.depth_stride) {
        const Floats low = load(source.row(row), i, n);
        if constexpr (kRowsPerWord == 1) {
          put(hn::BitCast(kInts, low), words, to.streaming);
        } else {
          const Floats high = row + 1 < bottom ? load(source.row(row + 1), i, n) : all(0);
          put(join<kArithmetic>(low, high, factor), words, to.streaming);
        }
      }
    });
  }
}

void round_columns(const Matrix& source, Arithmetic arithmetic, const Destination& to) {
  if (arithmetic == Arithmetic::fp32) return round_columns<Arithmetic::fp32>(source, to);
  if (arithmetic == Arithmetic::int16) return round_columns<Arithmetic::int16>(source, to);
  round_columns<Arithmetic::bf16>(source, to);
}

// Each perfect shuffle of the rows rotates the bits of a word's (row, column) index by one.
HWY_INLINE void transpose(Ints (&rows)[kLanes]) {
#pragma GCC unroll 4
  for (int64_t round = 1; round < kLanes; round *= 2) {
    Ints shuffled[kLanes];
#pragma GCC unroll 8
    for (int64_t i = 0; i < kLanes / 2; ++i) {
      shuffled[2 * i] = hn::InterleaveWholeLower(kInts, rows[i], rows[i + kLanes / 2]);
      shuffled[2 * i + 1] = hn::InterleaveWholeUpper(kInts, rows[i], rows[i + kLanes / 2]);
    }
#pragma GCC unroll 16
    for (int64_t i = 0; i < kLanes; ++i) rows[i] = shuffled[i];
  }
}

// Rows of zeros follow, up to a whole tile on the left side, or a whole vector on the right.
void round_rows(const Matrix& source, Arithmetic arithmetic, Side side, Operand& to) {
  const int64_t padded = round_up(source.rows, side == Side::left ? kTileRows : kLanes);
  to.has_headroom = arithmetic == Arithmetic::int16;
  to.arithmetic = arithmetic;
  to.lines = source.rows;
  to.depth = depth_of(source.columns, arithmetic);
  to.line_stride = (divide_up(to.depth, 16) | 1) * 16;  // An odd number of cache lines.
  to.depth_stride = 1;
  Word* words = to.words.reserve(padded * to.line_stride);
  to.data = words;
  float* units = to.units.reserve(padded);
  for (int64_t row = 0; row < source.rows; ++row, words += to.line_stride) {
    if (arithmetic == Arithmetic::int16) {
      const auto [unit, has_headroom] = quantise_row(source.row(row), source.columns, side, words);
      units[row] = unit;
      to.has_headroom &= has_headroom;
    } else {
      words[to.depth - 1] = 0;
      const auto element = arithmetic == Arithmetic::fp32 ? Element::fp32 : Element::bf16;
      copy(source.row(row), {words, element}, source.columns);
    }
  }
  std::fill_n(words, (padded - source.rows) * to.line_stride, 0);
  std::fill(units + source.rows, units + padded, 0.F);
}

}  // namespace

void left_from_rows(const Matrix& source, Arithmetic arithmetic, Operand& left) {
  const bool in_form = arithmetic == Arithmetic::fp32
                           ? source.element == Element::fp32
                           : arithmetic == Arithmetic::bf16 && source.element == Element::bf16 &&
                                 source.columns % 2 == 0;
  if (!in_form || source.rows % kTileRows != 0)
    return round_rows(source, arithmetic, Side::left, left);
  left.has_headroom = false;
  left.arithmetic = arithmetic;
  left.lines = source.rows;
  left.depth = depth_of(source.columns, arithmetic);
  left.line_stride = source.stride / sizeof(Word);
  left.depth_stride = 1;
  left.data = reinterpret_cast<const Word*>(source.data);
}

void left_from_columns(const Matrix& source, Arithmetic arithmetic, Operand& left) {
  left.arithmetic = arithmetic;
  left.has_headroom = false;
  left.lines = source.columns;
  left.depth = depth_of(source.rows, arithmetic);
  left.line_stride = 1;
  left.depth_stride = (divide_up(round_up(left.lines, kTileRows), 16) | 1) * 16;
  round_columns(source, arithmetic,
                {left.words.reserve(left.depth * left.depth_stride), kPanel, left.depth_stride,
                 left.units.reserve(left.depth_stride)});
  left.data = left.words.data();
}

void shape_right(int64_t lines, int64_t length, Arithmetic arithmetic, Operand& right) {
  right.arithmetic = arithmetic;
  right.lines = lines;
  right.depth = depth_of(length, arithmetic);
  right.depth_stride = kPanel;
  right.data = right.words.reserve(round_up(lines, kPanel) * right.depth);
  right.units.reserve(round_up(lines, kPanel));
}

void fill_from_rows(const Matrix& source, const Operand& right, const Place place) {
  thread_local Operand rounded;
  for (int64_t top = 0; top < source.rows; top += kPanel) {
    round_rows(source.rows_in({top, std::min(top + kPanel, source.rows)}), right.arithmetic,
               Side::right, rounded);
    const int64_t lines = round_up(rounded.lines, kLanes);
    if (right.arithmetic == Arithmetic::int16) {
      std::copy_n(rounded.units.data(), lines, right.units.data() + place.line + top);
    }
    const Word* from = rounded.words.data();
    const int64_t stride = rounded.line_stride;
    Word* to = right.words.data() + (place.line + top) * right.depth;
    for_each_vector(right.depth, [&](int64_t index, int64_t count) AUSTRALIS_INLINE {
      for (int64_t line = 0; line < lines; line += kLanes) {
        Ints square[kLanes];
#pragma GCC unroll 16
        for (int64_t i = 0; i < kLanes; ++i) {
          square[i] = hn::Load(kInts, from + (line + i) * stride + index);
        }
        transpose(square);
#pragma GCC unroll 16
        for (int64_t i = 0; i < kLanes; ++i) {
          if (i < count) put(square[i], to + (index + i) * kPanel + line, place.streaming);
        }
      }
    });
  }
  if (place.streaming) hwy::FlushStream();
}

void fill_from_columns(const Matrix& source, const Operand& right, const Place place) {
  const int64_t offset =
      place.line * right.depth + depth_of(place.value, right.arithmetic) * kPanel;
  round_columns(source, right.arithmetic,
                {right.words.data() + offset, kPanel * right.depth, kPanel,
                 right.units.data() + place.line, place.streaming});
  if (place.streaming) hwy::FlushStream();
}

}  // namespace australis::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
