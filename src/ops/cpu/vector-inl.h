// Loads, stores and elementary functions. Highway includes this once for each instruction set.
#if defined(AUSTRALIS_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AUSTRALIS_VECTOR_INL_H
#undef AUSTRALIS_VECTOR_INL_H
#else
#define AUSTRALIS_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include <cstring>
#include <numbers>

#include "ops/cpu/matrix.h"

#undef AUSTRALIS_INLINE
/// For lambdas that handle vectors.
#define AUSTRALIS_INLINE HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace australis::ops::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using Floats = hn::Vec<FloatTag>;
inline constexpr FloatTag kFloats;
inline constexpr hn::RebindToSigned<FloatTag> kInts;
inline constexpr hn::Repartition<int16_t, FloatTag> kShorts;
inline constexpr int64_t kLanes = hn::MaxLanes(kFloats);

using Ints = hn::Vec<decltype(kInts)>;

HWY_INLINE Floats all(float value) { return hn::Set(kFloats, value); }
HWY_INLINE float sum_of(Floats values) { return hn::ReduceSum(kFloats, values); }
HWY_INLINE Floats first(int64_t count, Floats values) {
  return count == kLanes ? values : hn::IfThenElseZero(hn::FirstN(kFloats, count), values);
}

/// Calls visit(index, count) for each vector of a row. Only the last count is under kLanes.
template <typename Visit>
HWY_INLINE void for_each_vector(int64_t size, Visit visit) {
  int64_t index = 0;
  for (; index + kLanes <= size; index += kLanes) visit(index, kLanes);
  if (index < size) visit(index, size - index);
}

template <typename T>
HWY_INLINE auto load_as(const void* data, int64_t index, int64_t count) {
  const hn::Rebind<T, FloatTag> tag;
  const hn::RebindToUnsigned<decltype(tag)> bits;
  const auto* from = static_cast<const hn::TFromD<decltype(bits)>*>(data) + index;
  return hn::BitCast(tag, count == kLanes ? hn::LoadU(bits, from) : hn::LoadN(bits, from, count));
}

template <typename Vector>
HWY_INLINE void store_as(Vector values, void* data, int64_t index, int64_t count) {
  const hn::RebindToUnsigned<hn::DFromV<Vector>> bits;
  auto* to = static_cast<hn::TFromD<decltype(bits)>*>(data) + index;
  if (count == kLanes) return hn::StoreU(hn::BitCast(bits, values), bits, to);
  hn::StoreN(hn::BitCast(bits, values), bits, to, count);
}

/// Lanes from `count` on are zero.
HWY_INLINE Floats load(Row row, int64_t index, int64_t count = kLanes) {
  if (row.element == Element::fp32) return load_as<float>(row.data, index, count);
  if (HWY_LIKELY(row.element == Element::bf16)) {
    return hn::PromoteTo(kFloats, load_as<hwy::bfloat16_t>(row.data, index, count));
  }
  return hn::PromoteTo(kFloats, load_as<hwy::float16_t>(row.data, index, count));
}

HWY_INLINE void store(Floats values, Row row, int64_t index, int64_t count = kLanes) {
  if (row.element == Element::fp32) {
    store_as(values, row.data, index, count);
  } else if (HWY_LIKELY(row.element == Element::bf16)) {
    store_as(hn::DemoteTo(hn::Rebind<hwy::bfloat16_t, FloatTag>(), values), row.data, index, count);
  } else {
    store_as(hn::DemoteTo(hn::Rebind<hwy::float16_t, FloatTag>(), values), row.data, index, count);
  }
}

/// Starts to bring these values into the second-level cache. Any address will do.
HWY_INLINE void prefetch(Row row, int64_t size) {
  for (int64_t offset = 0; offset < size * size_of(row.element); offset += 64) {
    __builtin_prefetch(static_cast<const char*>(row.data) + offset, 0, 2);
  }
}

inline void copy(Row from, Row to, int64_t size) {
  if (from.element == to.element) {
    std::memcpy(to.data, from.data, size * size_of(to.element));
    return;
  }
  for_each_vector(
      size, [&](int64_t i, int64_t n) AUSTRALIS_INLINE { store(load(from, i, n), to, i, n); });
}

/// e^x for x <= 0, within 3e-7 of itself. It is 0 under -50, which keeps slow subnormal numbers out
/// of later products.
HWY_INLINE Floats exponential(Floats x) {
  const Floats twos = hn::Round(x * all(std::numbers::log2e_v<float>));
  const Floats rest = hn::NegMulAdd(twos, all(std::numbers::ln2_v<float>), x);
  Floats series = all(1.F / 720);
  HWY_UNROLL(6)
  for (const float term : {1.F / 120, 1.F / 24, 1.F / 6, 0.5F, 1.F, 1.F}) {
    series = hn::MulAdd(series, rest, all(term));
  }
  const Ints power = hn::ShiftLeft<23>(hn::ConvertInRangeTo(kInts, twos) + hn::Set(kInts, 127));
  return hn::IfThenZeroElse(x < all(-50), series * hn::BitCast(kFloats, power));
}

struct Gelu {
  Floats value;
  Floats slope;
};

/// The exact form, by formula 7.1.26 of Abramowitz and Stegun, whose erf is within 1.5e-7.
HWY_INLINE Gelu gelu(Floats x) {
  constexpr float kRootHalf = std::numbers::sqrt2_v<float> / 2;
  const Floats bell = exponential(x * x * all(-0.5F));
  const Floats t = all(1) / hn::MulAdd(hn::Abs(x), all(0.3275911F * kRootHalf), all(1));
  Floats series = all(1.061405429F / 2);
  HWY_UNROLL(4)
  for (const float term : {-1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F}) {
    series = hn::MulAdd(series, t, all(term / 2));
  }
  const Floats tail = series * t * bell;
  const Floats below = hn::IfNegativeThenElse(x, tail, all(1) - tail);
  return {x * below,
          hn::MulAdd(x * bell, all(std::numbers::inv_sqrtpi_v<float> * kRootHalf), below)};
}

/// For 16-bit products, in half the time. The value is within 7e-5 (of x, where x is over 1), and
/// the slope within 2.2e-4. Both are minimax fits of 1/2 + x P(x^2) that reach 0 and 1 at the
/// edges.
HWY_INLINE Gelu quick_gelu(Floats x) {
  constexpr float kEdge = 4.25F;
  constexpr float kBelow[]{2.74130996e-11F, -3.09398462e-9F, 1.52483921e-7F,
                           -4.35161746e-6F, 8.06532626e-5F,  -1.03524479e-3F,
                           9.58895404e-3F,  -6.60207719e-2F, 3.98762882e-1F};
  constexpr float kSlope[]{4.52105464e-10F, -4.55460842e-8F, 1.98291605e-6F,
                           -4.91860410e-5F, 7.72464322e-4F,  -8.06637108e-3F,
                           5.68095967e-2F,  -2.62976259e-1F, 7.97013164e-1F};
  const Floats held = hn::Clamp(x, all(-kEdge), all(kEdge));
  const Floats square = held * held;
  Floats below = all(kBelow[0]);
  Floats slope = all(kSlope[0]);
#pragma GCC unroll 8
  for (size_t i = 1; i < std::size(kBelow); ++i) {
    below = hn::MulAdd(below, square, all(kBelow[i]));
    slope = hn::MulAdd(slope, square, all(kSlope[i]));
  }
  return {hn::IfThenZeroElse(x < all(-kEdge), x * hn::MulAdd(below, held, all(0.5F))),
          hn::MulAdd(slope, held, all(0.5F))};
}

}  // namespace australis::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
