// AVX2 multiplies twice as many bytes as int16 values at once, but adds the results in 16 bits. So
// the summed axis is cut into groups, each of which is added up in 16 bits and then widened.
//
// A group's 32 values become 8 words, and word i holds values i, i + 8, i + 16 and i + 24. Each
// half of a word has a 16-bit sum of its own, over one half of the group.
//
// The instruction takes one side unsigned, so the weights are stored with 128 added. Each group of
// the left side ends with a ninth word, from which its sums start, that takes this away again. They
// may wrap around on the way. By Cauchy-Schwarz they end within 16 bits, since the left side is
// scaled until the norms of the two halves have a product that fits.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/int8.cpp"
#include <hwy/foreach_target.h>

#include <cfloat>
#include <cmath>
#include <cstdlib>

#include "ops/cpu/int8-inl.h"

HWY_BEFORE_NAMESPACE();
namespace australis::ops::cpu::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX2
namespace {

constexpr int64_t kGroupWords = kInt8Group / 4;
static_assert(kGroupWords == kLanes);
constexpr hn::Repartition<int8_t, FloatTag> kBytes;
constexpr hn::Repartition<uint8_t, FloatTag> kUnsignedBytes;

// With weights of this RMS, both sides round about equally coarsely.
constexpr float kWeightRms = 28;
// The instruction saturates unless two left values have magnitudes that add up to 128 or less.
// These two limits leave room for the rounding of each value.
constexpr float kLargestPair = 126.9F;
constexpr float kLargestNorms = 31700;

HWY_INLINE Ints join_bytes(const Ints (&values)[4]) {
  const Ints byte = hn::Set(kInts, 0xFF);
  return (values[0] & byte) | hn::ShiftLeft<8>(values[1] & byte) |
         hn::ShiftLeft<16>(values[2] & byte) | hn::ShiftLeft<24>(values[3]);
}

// Never zero, and never too small because tiny squares have underflowed.
HWY_INLINE float root_of(float squares) { return std::sqrt(squares + kInt8Group * FLT_MIN); }

float weight_unit(Row row, int64_t length) {
  Floats squares = all(0);
  Floats peak = all(0);
  for_each_vector(length, [&](int64_t i, int64_t n) AUSTRALIS_INLINE {
    const Floats values = load(row, i, n);
    squares += values * values;
    peak = hn::Max(peak, hn::Abs(values));
  });
  // A NaN is in the first argument, which std::max then returns.
  return std::max(root_of(sum_of(squares) / length) / kWeightRms,
                  hn::ReduceMax(kFloats, peak) / 127);
}

// Writes the row times the weights' units to `scaled`, and returns the finest unit that is safe.
float scale_row(Row row, const Operand& right, float* scaled) {
  Floats pair = all(0);
  Floats norms = all(0);
  Floats check = all(0);
  for (int64_t group = 0; group < right.depth / kGroupWords; ++group) {
    Floats squares[2];
#pragma GCC unroll 2
    for (int64_t half = 0; half < 2; ++half) {
      const int64_t i = group * kInt8Group + half * 2 * kLanes;
      const Floats one = load(row, i) * load(right.units.data(), i);
      const Floats other = load(row, i + kLanes) * load(right.units.data(), i + kLanes);
      store(one, scaled, i);
      store(other, scaled, i + kLanes);
      pair = hn::Max(pair, hn::Abs(one) + hn::Abs(other));
      squares[half] = hn::MulAdd(one, one, other * other);
    }
    // The lower lanes get the first half's sum, and the upper lanes the second's.
    Floats sums = hn::ConcatLowerLower(kFloats, squares[1], squares[0]) +
                  hn::ConcatUpperUpper(kFloats, squares[1], squares[0]);
    sums += hn::Shuffle1032(sums);
    sums += hn::Shuffle2301(sums);
    check += sums;
    norms =
        hn::Max(norms, (sums + all(kInt8Group * FLT_MIN)) * all(right.group_squares.data()[group]));
  }
  const float unit = std::max(root_of(hn::ReduceMax(kFloats, norms)) / kLargestNorms,
                              hn::ReduceMax(kFloats, pair) / kLargestPair);
  return unit + 0 * sum_of(check);  // Max may drop a NaN, which must reach the output.
}

void round_row(const float* scaled, float unit, int64_t groups, Word* words) {
  const Floats factor = all(1 / unit);
  for (int64_t group = 0; group < groups; ++group, words += kGroupWords + 1) {
    Ints values[4];
#pragma GCC unroll 4
    for (int64_t i = 0; i < 4; ++i)
      values[i] = round_to_short(load(scaled, group * kInt8Group + i * kLanes), factor);
    const Ints joined = join_bytes(values);
    hn::StoreU(joined, kInts, words);
    const auto added = hn::SatWidenMulPairwiseAdd(kShorts, hn::Set(kUnsignedBytes, 128),
                                                  hn::BitCast(kBytes, joined));
    auto total = added + hn::SwapAdjacentBlocks(added);
    total += hn::BitCast(kShorts, hn::Shuffle1032(hn::BitCast(kInts, total)));
    total += hn::BitCast(kShorts, hn::Shuffle2301(hn::BitCast(kInts, total)));
    words[kGroupWords] = hn::GetLane(hn::BitCast(kInts, hn::Neg(total)));
  }
}

}  // namespace

void shape_int8(int64_t lines, int64_t length, Operand& right) {
  right.lines = lines;
  right.depth = length / 4;
  right.data = right.words.reserve(round_up(lines, kPanel) * right.depth);
  right.units.reserve(length);
  right.group_squares.reserve(length / kInt8Group);
}

void fill_int8_group(const Matrix& source, const Operand& right, int64_t first) {
  float factors[kInt8Group];
  for (int64_t row = 0; row < kInt8Group; ++row) {
    right.units.data()[first + row] = weight_unit(source.row(row), source.columns);
    factors[row] = 1 / right.units.data()[first + row];
  }
  Ints largest = hn::Zero(kInts);
  for_each_vector(source.columns, [&](int64_t i, int64_t n) AUSTRALIS_INLINE {
    Word* words = right.words.data() + (i / kPanel * right.depth + first / 4) * kPanel + i % kPanel;
    Ints squares[2]{hn::Zero(kInts), hn::Zero(kInts)};
    for (int64_t word = 0; word < kGroupWords; ++word) {
      Ints values[4];
#pragma GCC unroll 4
      for (int64_t byte = 0; byte < 4; ++byte) {
        const int64_t row = byte * kGroupWords + word;
        values[byte] = round_to_short(load(source.floats(row), i, n), all(factors[row]));
        const auto value = hn::BitCast(kShorts, values[byte] & hn::Set(kInts, 0xFFFF));
        squares[byte / 2] += hn::WidenMulPairwiseAdd(kInts, value, value);
      }
      hn::Store(join_bytes(values) ^ hn::BitCast(kInts, hn::Set(kUnsignedBytes, 128)), kInts,
                words + word * kPanel);
    }
    largest = hn::Max(largest, hn::Max(squares[0], squares[1]));
  });
  right.group_squares.data()[first / kInt8Group] =
      static_cast<float>(hn::ReduceMax(kInts, largest));
}

void int8_left(const Matrix& source, const Operand& right, Operand& left) {
  const int64_t groups = right.depth / kGroupWords;
  const int64_t padded = round_up(source.rows, kTileRows);
  left.arithmetic = Arithmetic::int8;
  left.has_headroom = false;
  left.lines = source.rows;
  left.line_stride = groups * (kGroupWords + 1);
  Word* words = left.words.reserve(padded * left.line_stride);
  left.data = words;
  float* units = left.units.reserve(padded);
  thread_local Buffer<float> room;
  float* scaled = room.reserve(source.columns);
  for (int64_t row = 0; row < source.rows; ++row, words += left.line_stride) {
    units[row] = scale_row(source.row(row), right, scaled);
    round_row(scaled, units[row], groups, words);
  }
  std::fill_n(words, (padded - source.rows) * left.line_stride, 0);
  std::fill(units + source.rows, units + padded, 0.F);
}

void sum_int8_tile(const Operand& left, int64_t row, const Operand& right, int64_t column,
                   Ahead ahead, float* tile) {
  HWY_ALIGN Word totals[kTileRows * kPanel] = {};
  int64_t offsets[kTileRows] = {0};
#pragma GCC unroll 8
  for (int i = 1; i < kTileRows; ++i) {
    offsets[i] = i * left.line_stride;
    asm("" : "+r"(offsets[i]));  // As in sum_tile.
  }
  const Word* a = left.data + row * left.line_stride;
  const Word* b = right.data + column * right.depth;
#pragma GCC unroll 1
  for (const Word* end = b + right.depth * kPanel; b != end; ++a) {
    Ints sums[2 * kTileRows];
#pragma GCC unroll 16
    for (int i = 0; i < 2 * kTileRows; ++i)
      sums[i] = hn::Set(kInts, a[offsets[i / 2] + kGroupWords]);
#pragma GCC unroll 8
    for (int word = 0; word < kGroupWords; ++word, ++a, b += kPanel) {
      __builtin_prefetch(ahead.data, 0, 2);
      ahead.data += ahead.stride;
      const Ints panel[2]{hn::Load(kInts, b), hn::Load(kInts, b + kLanes)};
#pragma GCC unroll 8
      for (int i = 0; i < kTileRows; ++i) {
        const Ints bytes = hn::Set(kInts, a[offsets[i]]);
#pragma GCC unroll 2
        for (int j = 0; j < 2; ++j) {
          Ints product;  // As in multiply_add, GCC would spill the sums.
          asm volatile("vpmaddubsw %2, %3, %1\n\tvpaddw %1, %0, %0"
                       : "+x"(sums[2 * i + j].raw), "=&x"(product.raw)
                       : "x"(bytes.raw), "x"(panel[j].raw));
        }
      }
    }
    asm("" : "+m"(totals));  // There are no registers left for them.
#pragma GCC unroll 16
    for (int i = 0; i < 2 * kTileRows; ++i) {
      const Ints wide =
          hn::WidenMulPairwiseAdd(kInts, hn::BitCast(kShorts, sums[i]), hn::Set(kShorts, 1));
      hn::Store(wide + hn::Load(kInts, totals + i * kLanes), kInts, totals + i * kLanes);
    }
  }
  for (int64_t i = 0; i < kTileRows * kPanel; i += kLanes) {
    const Floats unit = all(left.units.data()[row + i / kPanel]);
    store(hn::ConvertTo(kFloats, hn::Load(kInts, totals + i)) * unit, tile, i);
  }
}

#else  // No other instruction set is ever given int8.

void shape_int8(int64_t, int64_t, Operand&) { std::abort(); }
void fill_int8_group(const Matrix&, const Operand&, int64_t) { std::abort(); }
void int8_left(const Matrix&, const Operand&, Operand&) { std::abort(); }
void sum_int8_tile(const Operand&, int64_t, const Operand&, int64_t, Ahead, float*) {
  std::abort();
}

#endif

}  // namespace australis::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
