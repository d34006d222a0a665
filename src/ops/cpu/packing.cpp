#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/packing.cpp"
#include <hwy/foreach_target.h>

#include "ops/cpu/int8-inl.h"
#include "ops/cpu/packing.h"
#include "ops/cpu/threads.h"

HWY_BEFORE_NAMESPACE();
namespace australis::ops::cpu::HWY_NAMESPACE {
namespace {

// A model with layers this large does not stay in the cache until its weights are used.
bool streams(const Matrix& weight) { return weight.rows * weight.columns >= (128 << 10); }

// Whole panels, and whole groups of int8.
constexpr int64_t kStrip = std::max(kPanel, kInt8Group);

void for_each_strip(int64_t lines, int64_t length, c10::function_ref<void(Range)> work) {
  for_each_range(divide_up(lines, kStrip), kStrip * length, [&](Range strips) {
    work({strips.begin * kStrip, std::min(strips.end * kStrip, lines)});
  });
}

// One tile's rows at a time, so that the base is read from main memory in few, long runs.
void fold(const Weight& weight, const Operand& a, Range rows, const Matrix& folded) {
  thread_local Operand b;
  for (int64_t top = 0; top < rows.size(); top += kTileRows) {
    const Range tile{top, std::min(top + kTileRows, rows.size())};
    left_from_rows(weight.b.rows_in(rows).rows_in(tile), a.arithmetic, b);
    multiply_operands(b, a,
                      {.step = Step::add,
                       .result = folded.rows_in(tile),
                       .input = weight.base.rows_in(rows).rows_in(tile),
                       .scale = weight.scale});
  }
}

}  // namespace

void pack_rows(const Matrix& source, Arithmetic arithmetic, Operand& right) {
  shape_right(source.rows, source.columns, arithmetic, right);
  for_each_strip(source.rows, source.columns, [&](Range rows) {
    fill_from_rows(source.rows_in(rows), right, {.line = rows.begin, .streaming = streams(source)});
  });
}

void pack_columns(const Matrix& source, Arithmetic arithmetic, Operand& right) {
  shape_right(source.columns, source.rows, arithmetic, right);
  for_each_strip(source.columns, source.rows, [&](Range columns) {
    fill_from_columns(source.columns_in(columns), right,
                      {.line = columns.begin, .streaming = streams(source)});
  });
}

// Each strip's rows are folded and packed for both directions while they are in the cache. Only
// int16 takes a second pass, since a column's unit depends on all of its rows.
void pack_weight(const Weight& weight, Operand& forward, Operand* backward) {
  const Matrix& base = weight.base;
  const Arithmetic arithmetic = forward.arithmetic;
  const bool two_passes = backward && backward->arithmetic == Arithmetic::int16;
  const bool int8 = backward && backward->arithmetic == Arithmetic::int8;
  shape_right(base.rows, base.columns, arithmetic, forward);
  if (int8) {
    shape_int8(base.columns, base.rows, *backward);
  } else if (backward) {
    shape_right(base.columns, base.rows, arithmetic, *backward);
  }
  Operand a;
  if (weight.a)
    HWY_NAMESPACE::pack_columns(weight.a,
                                arithmetic == Arithmetic::amx ? Arithmetic::int16 : arithmetic, a);
  Scratch room;
  const Matrix whole = weight.a && two_passes ? room.shape(base.rows, base.columns) : base;

  for_each_strip(base.rows, base.columns, [&](Range strip) {
    for (int64_t top = strip.begin; top < strip.end; top += kStrip) {
      const Range rows{top, std::min(top + kStrip, strip.end)};
      thread_local Scratch own_room;
      const Matrix folded =
          weight.a && !two_passes ? own_room.shape(rows.size(), base.columns) : whole.rows_in(rows);
      if (weight.a) fold(weight, a, rows, folded);
      fill_from_rows(folded, forward, {.line = top, .streaming = streams(base)});
      if (int8) {
        fill_int8_group(folded, *backward, top);
      } else if (backward && !two_passes) {
        fill_from_columns(folded, *backward, {.value = top, .streaming = streams(base)});
      }
    }
  });
  if (two_passes) HWY_NAMESPACE::pack_columns(whole, arithmetic, *backward);
}

}  // namespace australis::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace australis::ops::cpu {

void pack_rows(const Matrix& source, Arithmetic arithmetic, Operand& right) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(pack_rows)(source, arithmetic, right);
}

void pack_columns(const Matrix& source, Arithmetic arithmetic, Operand& right) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(pack_columns)(source, arithmetic, right);
}

void pack_weight(const Weight& weight, Operand& forward, Operand* backward) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(pack_weight)(weight, forward, backward);
}

}  // namespace australis::ops::cpu
#endif
