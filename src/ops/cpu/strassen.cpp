// Two identities save work, and both are exact in integers, even where a 32-bit sum wraps around.
//
// Strassen (1969, Numer. Math. 13) cuts each side into quadrants, and makes the result from 7
// products of sums of quadrants, in place of 8.
//
// Winograd (1968, IEEE Trans. Comput. C-17) takes two terms of a sum in one multiplication:
//     a0 b0 + a1 b1 = (a0 + b1) (a1 + b0) - a0 a1 - b0 b1.
// The last two terms, here called the excess, each depend on one side alone. The instructions are
// as many as before, but fewer of them need the multipliers.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/strassen.cpp"
#include <hwy/foreach_target.h>

#include <array>

#include "ops/cpu/instructions.h"
#include "ops/cpu/strassen-inl.h"

HWY_BEFORE_NAMESPACE();
namespace australis::ops::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kRows =
    StrassenLeft::kRowUnit / 2;  // Of a tile. With more, Winograd's form runs out of registers.
// Smaller products do not repay the making of the factors.
constexpr int64_t kFewestRows = 48;
constexpr int64_t kFewestColumns = 256;
// Along the depth, each word in the first half of a run pairs with that in the second half.
constexpr int64_t kRun = 2 * kLanes;

struct Quadrant {
  int64_t row;
  int64_t column;
};

// first + sign * second
struct Factor {
  Quadrant first;
  int16_t sign = 0;
  Quadrant second = first;
};

constexpr Quadrant k11{0, 0};
constexpr Quadrant k12{0, 1};
constexpr Quadrant k21{1, 0};
constexpr Quadrant k22{1, 1};
constexpr int64_t kProducts = 7;
constexpr std::array<Factor, kProducts> kLeft{
    {{k11, 1, k22}, {k21, 1, k22}, {k11}, {k22}, {k11, 1, k12}, {k21, -1, k11}, {k12, -1, k22}}};
constexpr std::array<Factor, kProducts> kRight{
    {{k11, 1, k22}, {k11}, {k12, -1, k22}, {k21, -1, k11}, {k22}, {k11, 1, k12}, {k21, 1, k22}}};

// A panel's width of sums.
struct Sums {
  Ints vectors[2];
};

// A vector of first + sign * second, taken `from` that far into both and stored at `to`.
HWY_INLINE auto combine(const Word* first, int16_t sign, const Word* second, int64_t from,
                        Word* to) {
  const auto values =
      hn::MulAdd(hn::BitCast(kShorts, hn::Load(kInts, second + from)), hn::Set(kShorts, sign),
                 hn::BitCast(kShorts, hn::Load(kInts, first + from)));
  hn::Store(hn::BitCast(kInts, values), kInts, to);
  return values;
}

// The next two write a factor in the order in which sum_pairs reads it, and return its excess.

// One row, into its place in a tile's (runs, kRows, kRun).
HWY_INLINE Word write_left(const Word* first, int16_t sign, const Word* second, int64_t depth,
                           Word* factor) {
  Ints excess = hn::Zero(kInts);
  for (int64_t run = 0; run < depth; run += kRun, factor += kRows * kRun) {
    excess += hn::WidenMulPairwiseAdd(kInts, combine(first, sign, second, run, factor),
                                      combine(first, sign, second, run + kLanes, factor + kLanes));
  }
  return hn::ReduceSum(kInts, excess);
}

// One panel, as (pairs, 2, kPanel).
HWY_INLINE Sums write_right(const Word* first, int16_t sign, const Word* second, int64_t depth,
                            Word* factor) {
  Sums excess{hn::Zero(kInts), hn::Zero(kInts)};
  for (int64_t run = 0; run < depth; run += kRun) {
#pragma GCC unroll 8
    for (int64_t word = 0; word < kLanes; ++word, factor += 2 * kPanel) {
#pragma GCC unroll 2
      for (int64_t j = 0; j < 2; ++j) {
        const int64_t from = (run + word) * kPanel + j * kLanes;
        excess.vectors[j] += hn::WidenMulPairwiseAdd(
            kInts, combine(first, sign, second, from, factor + j * kLanes),
            combine(first, sign, second, from + kLanes * kPanel, factor + kPanel + j * kLanes));
      }
    }
  }
  return excess;
}

// sums + (a0 + b1) (a1 + b0)
HWY_INLINE Ints add_pair(Ints a0, Ints a1, Ints b0, Ints b1, Ints sums) {
#if HWY_TARGET == HWY_AVX2
  // The tile needs all 16 registers, and GCC would spill some.
  Ints one;
  Ints other;
  asm volatile("vpaddw %6, %3, %1\n\tvpaddw %5, %4, %2\n\tvpmaddwd %2, %1, %1\n\tvpaddd %1, %0, %0"
               : "+x"(sums.raw), "=&x"(one.raw), "=&x"(other.raw)
               : "x"(a0.raw), "x"(a1.raw), "x"(b0.raw), "x"(b1.raw));
  return sums;
#else
  return sums + hn::WidenMulPairwiseAdd(kInts, hn::BitCast(kShorts, a0) + hn::BitCast(kShorts, b1),
                                        hn::BitCast(kShorts, a1) + hn::BitCast(kShorts, b0));
#endif
}

struct Side {
  const Word* words;
  const Word* excess;
};

// Writes the (kRows, kPanel) product of two factors.
HWY_NOINLINE void sum_pairs(Side left, Side right, int64_t depth, Word* tile) {
  Ints sums[kRows][2];
#pragma GCC unroll 4
  for (int64_t i = 0; i < kRows; ++i) {
#pragma GCC unroll 2
    for (int64_t j = 0; j < 2; ++j) {
      sums[i][j] =
          hn::Neg(hn::Set(kInts, left.excess[i]) + hn::Load(kInts, right.excess + j * kLanes));
    }
  }
  const Word* a = left.words;
#pragma GCC unroll 1
  for (const Word* b = right.words; b != right.words + depth * kPanel; a += kRows * kRun - kLanes) {
#pragma GCC unroll 8
    for (int turn = 0; turn < kLanes; ++turn, b += 2 * kPanel, ++a) {
      const Sums b0{hn::Load(kInts, b), hn::Load(kInts, b + kLanes)};
      const Sums b1{hn::Load(kInts, b + kPanel), hn::Load(kInts, b + kPanel + kLanes)};
#pragma GCC unroll 4
      for (int64_t i = 0; i < kRows; ++i) {
        const Ints word0 = hn::Set(kInts, a[i * kRun]);
        const Ints word1 = hn::Set(kInts, a[i * kRun + kLanes]);
#pragma GCC unroll 2
        for (int64_t j = 0; j < 2; ++j)
          sums[i][j] = add_pair(word0, word1, b0.vectors[j], b1.vectors[j], sums[i][j]);
      }
    }
  }
#pragma GCC unroll 8
  for (int64_t i = 0; i < 2 * kRows; ++i) hn::Store(sums[i / 2][i % 2], kInts, tile + i * kLanes);
}

}  // namespace

bool StrassenLeft::suits(const Operand& right) {
  return instruction_set() == InstructionSet::avx2 && right.arithmetic == Arithmetic::int16 &&
         right.lines >= kFewestColumns && right.lines % (2 * kPanel) == 0 &&
         right.depth % (2 * kRun) == 0;
}

bool StrassenLeft::prepare(const Operand& left) {
  if (!left.has_headroom || left.lines < kFewestRows) return false;
  left_ = &left;
  rows_ = round_up(left.lines, kRowUnit) / 2;
  depth_ = left.depth / 2;
  Word* factors = factors_.reserve(kProducts * rows_ * depth_);
  Word* excesses = excesses_.reserve(kProducts * rows_);
  right_factor_.reserve(depth_ * kPanel);
  products_.reserve(kProducts * rows_ * kPanel);
  for (int64_t row = 0; row < rows_; ++row) {
    // The last row stands in for those that are missing.
    const auto words = [&](Quadrant of) {
      return left.data + std::min(of.row * rows_ + row, left.lines - 1) * left.line_stride +
             of.column * depth_;
    };
    for (int64_t product = 0; product < kProducts; ++product) {
      const auto& [first, sign, second] = kLeft[product];
      const int64_t place = product * rows_ + row;
      Word* tile = factors + (place - row % kRows) * depth_;
      excesses[place] =
          write_left(words(first), sign, words(second), depth_, tile + row % kRows * kRun);
    }
  }
  return true;
}

void StrassenLeft::multiply(const Operand& right, Range columns, const Output& output) {
  for (int64_t column = columns.begin; column < columns.end; column += 2 * kPanel)
    multiply_pair(right, column, output);
}

void StrassenLeft::multiply_pair(const Operand& right, int64_t column, const Output& output) {
  const auto words = [&](Quadrant of) {
    return right.data + (column + of.column * kPanel) * right.depth + of.row * depth_ * kPanel;
  };
  // Weights come from main memory, so each tile fetches its share of the next pair of panels.
  const Word* next = right.data + (column + 2 * kPanel) * right.depth;
  const int64_t share =
      round_up(divide_up(2 * kPanel * right.depth, kProducts * rows_ / kRows), 16);
  for (int64_t product = 0; product < kProducts; ++product) {
    const auto& [first, sign, second] = kRight[product];
    const Sums sums = write_right(words(first), sign, words(second), depth_, right_factor_.data());
    HWY_ALIGN Word excess[kPanel];
    for (int64_t j = 0; j < 2; ++j) hn::Store(sums.vectors[j], kInts, excess + j * kLanes);
    const bool last = product + 1 == kProducts;
    for (int64_t row = 0; row < rows_; row += kRows, next += share) {
      prefetch(reinterpret_cast<const float*>(next), share);
      if (last) {
        for (int64_t earlier = 0; earlier < product; ++earlier) {
          for (int64_t i = 0; i < kRows; ++i)
            __builtin_prefetch(products_.data() + (earlier * rows_ + row + i) * kPanel);
        }
        for (const int64_t top : {row + kRows, rows_ + row + kRows})
          prefetch_output(output, {top, top + kRows}, {column, column + 2 * kPanel});
      }
      const int64_t place = product * rows_ + row;
      sum_pairs({factors_.data() + place * depth_, excesses_.data() + place},
                {right_factor_.data(), excess}, depth_, products_.data() + place * kPanel);
      if (last) finish_rows(row, right, column, output);
    }
  }
}

// Adds up the seven products for one tile in each quadrant.
void StrassenLeft::finish_rows(int64_t row, const Operand& right, int64_t column,
                               const Output& output) const {
  HWY_ALIGN float tiles[2][2][kRows * kPanel];
  const Word* products = products_.data() + row * kPanel;
  const int64_t apart = rows_ * kPanel;
  const float* left_units = left_->units.data();
  const float* right_units = right.units.data() + column;
  const int64_t last = left_->lines - 1;
  const int64_t half = rows_;
#pragma GCC unroll 8
  for (int64_t i = 0; i < kRows * kPanel; i += kLanes) {
    const auto m = [&](int64_t number) AUSTRALIS_INLINE {
      return hn::Load(kInts, products + (number - 1) * apart + i);
    };
    const auto put = [&](Quadrant in, Ints sums) AUSTRALIS_INLINE {
      const Floats unit = all(left_units[std::min(in.row * half + row + i / kPanel, last)]) *
                          load(right_units, in.column * kPanel + i % kPanel);
      store(hn::ConvertTo(kFloats, sums) * unit, tiles[in.row][in.column], i);
    };
    put(k11, m(1) + m(4) - m(5) + m(7));
    put(k12, m(3) + m(5));
    put(k21, m(2) + m(4));
    put(k22, m(1) - m(2) + m(3) + m(6));
  }
  for (const Quadrant in : {k11, k12, k21, k22}) {
    const int64_t top = in.row * half + row;
    const int64_t begin = column + in.column * kPanel;
    finish_tile(tiles[in.row][in.column], {top, std::min(top + kRows, last + 1)},
                {begin, begin + kPanel}, Arithmetic::int16, output);
  }
}

}  // namespace australis::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
