#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/norm.cpp"
#include <hwy/foreach_target.h>

#include <cmath>

#include "ops/cpu/norm.h"
#include "ops/cpu/threads.h"
#include "ops/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace australis::ops::cpu::HWY_NAMESPACE {
namespace {

constexpr float kEpsilon = 1e-5F;

// Writes the row less its mean, padded with zeros, and returns 1 over its standard deviation.
HWY_INLINE Floats centre(Row x, int64_t width, float* centred) {
  Floats sum = all(0);
  for_each_vector(width, [&](int64_t i, int64_t n) AUSTRALIS_INLINE { sum += load(x, i, n); });
  const Floats mean = all(sum_of(sum) / width);
  Floats squares = all(0);
  for_each_vector(width, [&](int64_t i, int64_t n) AUSTRALIS_INLINE {
    const Floats values = first(n, load(x, i, n) - mean);
    squares += values * values;
    store(values, centred, i);
  });
  return all(1 / std::sqrt(sum_of(squares) / width + kEpsilon));
}

void normalise_rows(const Norm job, Range rows) {
  thread_local Scratch room;
  const int64_t width = job.x.columns;
  float* centred = room.shape(1, width).floats(0);
  const int64_t run = job.residual ? job.x.rows / job.residual.rows : 1;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const Floats factor = centre(job.x.row(row), width, centred);
    const float* scale = job.scale + job.turns.sample_of(row) * width;
    const float* shift = job.shift + job.turns.sample_of(row) * width;
    const float* residual = job.residual.floats(row / run);
    float* precise = job.precise.floats(row);
    const Row operand = job.operand.row(row);
    for_each_vector(width, [&](int64_t i, int64_t n) AUSTRALIS_INLINE {
      Floats y = hn::MulAdd(load(centred, i) * factor, load(scale, i, n), load(shift, i, n));
      if (residual) y += load(residual, i, n);
      if (precise) store(y, precise, i, n);
      if (operand.data) store(y, operand, i, n);
    });
  }
}

void pull_back_rows(const NormBackward job, Range rows, float* all_affine) {
  thread_local Scratch room;
  const int64_t width = job.x.columns;
  const Matrix local = room.shape(2, width);
  float* normal = local.floats(0);
  float* pulls = local.floats(1);
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const Floats factor = centre(job.x.row(row), width, normal);
    const int64_t sample = job.turns.sample_of(row);
    const float* scale = job.scale + sample * width;
    float* affine = all_affine ? all_affine + 2 * sample * width : nullptr;
    const Row first_dy = job.dy.row(row);
    const Row more_dy = job.more_dy.row(row);
    float* total_dy = job.total_dy.floats(row);
    Floats sum = all(0);
    Floats along = all(0);
    for_each_vector(width, [&](int64_t i, int64_t n) AUSTRALIS_INLINE {
      Floats dy = load(first_dy, i, n);
      if (more_dy.data) dy += load(more_dy, i, n);
      if (total_dy) store(dy, total_dy, i, n);
      const Floats x = load(normal, i) * factor;
      if (affine) {
        store(hn::MulAdd(dy, x, load(affine, i, n)), affine, i, n);
        store(dy + load(affine, width + i, n), affine, width + i, n);
      }
      const Floats pull = dy * load(scale, i, n);
      sum += pull;
      along += pull * x;
      store(x, normal, i);
      store(pull, pulls, i);
    });
    const Floats mean = all(sum_of(sum) / width);
    const Floats slope = all(sum_of(along) / width);
    const Row dx = job.dx.row(row);
    for_each_vector(width, [&](int64_t i, int64_t n) AUSTRALIS_INLINE {
      store(hn::NegMulAdd(load(normal, i), slope, load(pulls, i) - mean) * factor, dx, i, n);
    });
  }
}

}  // namespace

void normalise(const Norm& job) {
  for_each_range(job.x.rows, job.x.columns, [&](Range rows) { normalise_rows(job, rows); });
}

void normalise_backward(const NormBackward& job) {
  for_each_task(job.tasks, [&](int64_t task) {
    pull_back_rows(job, Range{0, job.x.rows}.part(task, job.tasks), job.affine.floats(task));
  });
}

}  // namespace australis::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace australis::ops::cpu {

void normalise(const Norm& job) { HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(normalise)(job); }

void normalise_backward(const NormBackward& job) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(normalise_backward)(job);
}

}  // namespace australis::ops::cpu
#endif
