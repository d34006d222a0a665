// The innermost loops of a product, and what follows them while the sums are in the cache.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/tiles.cpp"
#include <hwy/foreach_target.h>

#include "ops/cpu/amx.h"
#include "ops/cpu/instructions.h"
#include "ops/cpu/int8-inl.h"

HWY_BEFORE_NAMESPACE();
namespace australis::ops::cpu::HWY_NAMESPACE {
namespace {

template <Arithmetic kArithmetic, bool kAvxVnni, typename Sums>
HWY_INLINE Sums multiply_add(Ints a, Ints b, Sums sums) {
  if constexpr (kAvxVnni) {
    // Highway has no target for AVX2 with VNNI, which most of Intel's recent laptops have.
    asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sums.raw) : "x"(a.raw), "x"(b.raw));
    return sums;
  } else if constexpr (kArithmetic == Arithmetic::fp32) {
    return hn::MulAdd(hn::BitCast(kFloats, a), hn::BitCast(kFloats, b), sums);
  } else if constexpr (kArithmetic == Arithmetic::bf16) {
    const hn::Repartition<hwy::bfloat16_t, FloatTag> halves;
    Floats odd = all(0);
    sums = hn::ReorderWidenMulAccumulate(kFloats, hn::BitCast(halves, a), hn::BitCast(halves, b),
                                         sums, odd);
    return hn::RearrangeToOddPlusEven(sums, odd);
  } else {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
    // Given the intrinsic, GCC copies every sum to and fro, and Clang splits the instruction in
    // two.
    asm("vpdpwssd %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
    return sums;
#elif HWY_TARGET == HWY_AVX2
    // The tile needs all 16 registers. Left to itself, GCC multiplies early and spills the sums.
    Ints product;
    asm volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
                 : "+x"(sums.raw), "=&x"(product.raw)
                 : "x"(a.raw), "x"(b.raw));
    return sums;
#else
    return sums + hn::WidenMulPairwiseAdd(kInts, hn::BitCast(kShorts, a), hn::BitCast(kShorts, b));
#endif
  }
}

// Writes (kTileRows, kPanel) sums, of which kVectors * kLanes columns count.
template <Arithmetic kArithmetic, int kVectors, bool kAvxVnni = false>
HWY_NOINLINE void sum_tile(const Operand& left, int64_t row, const Operand& right, int64_t column,
                           Ahead ahead, float* HWY_RESTRICT tile) {
  constexpr bool kWhole = kArithmetic == Arithmetic::int16;
  const hn::Rebind<std::conditional_t<kWhole, int32_t, float>, FloatTag> tag;
  hn::Vec<decltype(tag)> sums[kTileRows * kVectors];
#pragma GCC unroll 16
  for (auto& sum : sums) sum = hn::Zero(tag);

  // Hiding how the offsets relate stops the compiler from chaining their additions in the loop.
  int64_t offsets[kTileRows] = {0};
#pragma GCC unroll 8
  for (int i = 1; i < kTileRows; ++i) {
    offsets[i] = i * left.line_stride;
    asm("" : "+r"(offsets[i]));
  }
  const Word* a = left.data + row * left.line_stride;
  const Word* b = right.data + column * right.depth;
#pragma GCC unroll 1
  for (const Word* end = b + right.depth * kPanel; b != end; b += kPanel, a += left.depth_stride) {
    __builtin_prefetch(ahead.data, 0, 2);
    ahead.data += ahead.stride;
    Ints panel[kVectors];
#pragma GCC unroll 2
    for (int j = 0; j < kVectors; ++j) panel[j] = hn::Load(kInts, b + j * kLanes);
#pragma GCC unroll 8
    for (int i = 0; i < kTileRows; ++i) {
      const Ints word = hn::Set(kInts, a[offsets[i]]);
#pragma GCC unroll 2
      for (int j = 0; j < kVectors; ++j) {
        sums[i * kVectors + j] =
            multiply_add<kArithmetic, kAvxVnni>(word, panel[j], sums[i * kVectors + j]);
      }
    }
  }

#pragma GCC unroll 16
  for (int index = 0; index < kTileRows * kVectors; ++index) {
    const int i = index / kVectors;
    const int j = index % kVectors * kLanes;
    if constexpr (kWhole) {
      const Floats unit = all(left.units.data()[row + i]) * load(right.units.data(), column + j);
      store(hn::ConvertTo(kFloats, sums[index]) * unit, tile, i * kPanel + j);
    } else {
      store(sums[index], tile, i * kPanel + j);
    }
  }
}

template <int kVectors>
auto tile_function(Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::fp32) return sum_tile<Arithmetic::fp32, kVectors>;
  if (arithmetic == Arithmetic::int8) return sum_int8_tile;
  if (arithmetic == Arithmetic::bf16) return sum_tile<Arithmetic::bf16, kVectors>;
#if HWY_TARGET == HWY_AVX2
  if (instruction_set() == InstructionSet::avx2_vnni)
    return sum_tile<Arithmetic::int16, kVectors, true>;
#endif
  return sum_tile<Arithmetic::int16, kVectors>;
}

template <Step kStep, bool kExact = true>
void finish(const float* sums, Range rows, Range columns, const Output& output) {
  const Matrix result = output.result;
  const Matrix input = output.input;
  const Matrix activated = output.activated;
  const Floats scale = all(output.scale);
  for_each_vector(columns.size(), [&](int64_t offset, int64_t n) AUSTRALIS_INLINE {
    const int64_t i = columns.begin + offset;
    const Floats bias = output.bias ? load(output.bias, i, n) : all(0);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      Floats values = load(sums, (row - rows.begin) * kPanel + offset) + bias;
      if constexpr (kStep == Step::add) {
        values = hn::MulAdd(values, scale, load(input.row(row), i, n));
      } else if constexpr (kStep == Step::gelu) {
        store((kExact ? gelu(values) : quick_gelu(values)).value, activated.row(row), i, n);
        if (!result) continue;
      } else if constexpr (kStep == Step::gelu_gradient) {
        const Floats x = load(input.row(row), i, n);
        const Gelu curve = kExact ? gelu(x) : quick_gelu(x);
        if (activated) store(curve.value, activated.row(row), i, n);
        values *= curve.slope;
      }
      store(values, result.row(row), i, n);
    }
  });
}

auto finish_function(Step step, bool exact) {
  if (step == Step::store) return finish<Step::store>;
  if (step == Step::add) return finish<Step::add>;
  if (step == Step::gelu) return exact ? finish<Step::gelu> : finish<Step::gelu, false>;
  return exact ? finish<Step::gelu_gradient> : finish<Step::gelu_gradient, false>;
}

}  // namespace

void finish_tile(const float* sums, Range rows, Range columns, Arithmetic arithmetic,
                 const Output& output) {
  finish_function(output.step, arithmetic == Arithmetic::fp32)(sums, rows, columns, output);
}

void multiply_panels(const Operand& left, const Operand& right, Range columns,
                     const Output& output) {
  const int64_t tiles = divide_up(left.lines, kTileRows);
  // Weights come from main memory, so each tile fetches its share of the next panel.
  const int64_t share = std::min<int64_t>(64, divide_up(kPanel * sizeof(Word), tiles));
  for (int64_t column = columns.begin; column < columns.end; column += kPanel) {
    const Range across{column, std::min(column + kPanel, columns.end)};
    const Word* panel = right.data + column * right.depth;
    if (right.arithmetic == Arithmetic::amx) {
      finish_tile(sum_with_amx(left, panel, kPanel), {0, left.lines}, across, right.arithmetic,
                  output);
      continue;
    }
    const auto sum = across.size() > kLanes ? tile_function<2>(right.arithmetic)
                                            : tile_function<1>(right.arithmetic);
    const auto* next = reinterpret_cast<const std::byte*>(panel + kPanel * right.depth);
    for (int64_t row = 0; row < left.lines; row += kTileRows, next += share * right.depth) {
      const Range down{row, std::min(row + kTileRows, left.lines)};
      if (output.step == Step::add) {
        prefetch_output({.input = output.input}, {down.begin + kTileRows, down.end + kTileRows},
                        across);
      } else {
        prefetch_output(output, down, {column + kPanel, column + 2 * kPanel});
      }
      HWY_ALIGN float tile[kTileRows * kPanel];
      sum(left, row, right, column, {next, share}, tile);
      finish_tile(tile, down, across, right.arithmetic, output);
    }
  }
}

}  // namespace australis::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
