// Shares products among the threads, in blocks that fit their caches.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/product.cpp"
#include <hwy/foreach_target.h>

#include <atomic>
#include <numeric>
#include <utility>

#include "ops/cpu/int8-inl.h"
#include "ops/cpu/strassen-inl.h"
#include "ops/cpu/threads.h"

HWY_BEFORE_NAMESPACE();
namespace australis::ops::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kBlockRows = 192;  // Fewer wait for their weights, and more leave the cache.
constexpr int64_t kTaskColumns = 64;
constexpr int64_t kSliceRows = 96;  // Fewer do not repay a spare copy of the total.
constexpr int64_t kTransposedBlock = 256;

// The least factor by which `tasks` must grow to keep all threads busy to the end.
int64_t factor_to_fill(int64_t tasks, int64_t threads) {
  return tasks >= 4 * threads ? 1 : threads / std::gcd(tasks, threads);
}

int64_t threads_for(int64_t multiplications) {
  return std::min(thread_count(), divide_up(multiplications, 128 << 10));
}

}  // namespace

void multiply(const Matrix& x, const Operand& right, const Output& output) {
  if (x.rows == 0) return;
  const int64_t across = divide_up(right.lines, kTaskColumns);
  const bool suits_strassen = StrassenLeft::suits(right);
  int64_t down = divide_up(x.rows, suits_strassen ? StrassenLeft::kBlockRows : kBlockRows);
  if (across < 4) down = round_up(down, threads_for(x.rows * x.columns * right.lines));
  const int64_t row_unit = suits_strassen ? StrassenLeft::kRowUnit : kTileRows;
  static std::atomic<int64_t> blocks_so_far = 0;
  const int64_t first_block = blocks_so_far.fetch_add(down);
  for_each_task(down * across, [&](int64_t task) {
    const Range rows = Range{0, x.rows}.part(task / across, down, row_unit);
    if (rows.size() == 0) return;
    // A thread's tasks mostly share their rows, which it then rounds once.
    thread_local Operand left;
    thread_local StrassenLeft strassen;
    thread_local bool by_strassen = false;
    thread_local int64_t block_in_left = -1;
    const int64_t block = first_block + task / across;
    if (std::exchange(block_in_left, block) != block) {
      if (right.arithmetic == Arithmetic::int8) {
        int8_left(x.rows_in(rows), right, left);
      } else {
        left_from_rows(x.rows_in(rows), right.arithmetic, left);
      }
      by_strassen = suits_strassen && strassen.prepare(left);
    }
    const Range columns = Range{0, right.lines}.part(task % across, across, 2 * kPanel);
    const Output own = output.block(rows, {0, right.lines});
    by_strassen ? strassen.multiply(right, columns, own)
                : multiply_panels(left, right, columns, own);
  });
}

void add_transposed_product(const Matrix& left, const Matrix& right, Arithmetic arithmetic,
                            float scale, const Matrix& total) {
  if (left.rows == 0) return;
  const int64_t down = divide_up(total.rows, kTransposedBlock);
  const int64_t across = divide_up(total.columns, kTransposedBlock);
  // A small total is summed in several slices of the rows, all but the first into spare copies.
  const int64_t slices =
      std::min(factor_to_fill(down * across, threads_for(left.rows * total.rows * total.columns)),
               divide_up(left.rows, kSliceRows));
  Scratch scratch;
  const Matrix spares = scratch.shape((slices - 1) * total.rows, total.columns);
  std::fill_n(spares.data, spares.rows * spares.stride, std::byte{0});

  for_each_task(slices * down * across, [&](int64_t task) {
    const int64_t slice = task / (down * across);
    const Range rows = Range{0, total.rows}.part(task / across % down, down, kLanes);
    const Range columns = Range{0, total.columns}.part(task % across, across, kPanel);
    const Matrix sums =
        (slice == 0 ? total : spares.rows_in({(slice - 1) * total.rows, slice * total.rows}))
            .block(rows, columns);
    const Range summed = Range{0, left.rows}.part(slice, slices, 2);
    const int64_t runs = divide_up(summed.size(), kTransposedBlock);
    thread_local Operand a;
    thread_local Operand b;
    for (int64_t run = 0; run < runs; ++run) {
      left_from_columns(left.block(summed.part(run, runs, 2), rows), arithmetic, a);
      right_from_columns(right.block(summed.part(run, runs, 2), columns), arithmetic, b);
      multiply_operands(a, b, {.step = Step::add, .result = sums, .input = sums, .scale = scale});
    }
  });

  if (slices == 1) return;
  for_each_range(total.rows, total.columns * (slices - 1), [&](Range rows) HWY_ATTR {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      float* sums = total.floats(row);
      for (int64_t spare = row; spare < spares.rows; spare += total.rows) {
        const float* addend = spares.floats(spare);
        for_each_vector(total.columns, [&](int64_t i, int64_t n) AUSTRALIS_INLINE {
          store(load(sums, i, n) + load(addend, i, n), sums, i, n);
        });
      }
    }
  });
}

}  // namespace australis::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace australis::ops::cpu {

void multiply(const Matrix& x, const Operand& right, const Output& output) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(multiply)(x, right, output);
}

void add_transposed_product(const Matrix& left, const Matrix& right, Arithmetic arithmetic,
                            float scale, const Matrix& total) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(add_transposed_product)(left, right, arithmetic, scale, total);
}

}  // namespace australis::ops::cpu
#endif
