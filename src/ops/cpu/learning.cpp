#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/learning.cpp"
#include <hwy/foreach_target.h>

#include <cmath>
#include <numeric>
#include <vector>

#include "ops/cpu/learning.h"
#include "ops/cpu/threads.h"
#include "ops/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace australis::ops::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE Floats with_sign_of(Floats x, Floats size) {
  return hn::IfThenElseZero(x > all(0), size) - hn::IfThenElseZero(x < all(0), size);
}

float field_error(const Loss job, int64_t field) {
  const float* prediction = job.prediction.floats(field);
  const float* target = job.target.floats(field);
  float* gradient = job.gradient.floats(field);
  const Floats field_weight = all(job.field_weights[field]);
  Floats sum = all(0);
  for_each_vector(job.prediction.columns, [&](int64_t i, int64_t n) AUSTRALIS_INLINE {
    const Floats error = load(prediction, i, n) - load(target, i, n);
    const Floats weight = load(job.cell_weights, i, n) * field_weight;
    sum = hn::MulAdd(hn::Abs(error), weight, sum);
    store(with_sign_of(error, weight), gradient, i, n);
  });
  return sum_of(sum);
}

float field_crps(const Loss job, int64_t field) {
  const int64_t twin = field + job.target.rows;
  const Floats field_weight = all(job.field_weights[field] / 2);
  Floats sum = all(0);
  for_each_vector(job.prediction.columns, [&](int64_t i, int64_t n) AUSTRALIS_INLINE {
    const Floats one = load(job.prediction.floats(field), i, n);
    const Floats other = load(job.prediction.floats(twin), i, n);
    const Floats target = load(job.target.floats(field), i, n);
    const Floats weight = load(job.cell_weights, i, n) * field_weight;
    const Floats spread = all(job.spread_weight);
    sum =
        hn::MulAdd(hn::Abs(one - target) + hn::Abs(other - target) - spread * hn::Abs(one - other),
                   weight, sum);
    const Floats push = with_sign_of(one - other, spread * weight);
    store(with_sign_of(one - target, weight) - push, job.gradient.floats(field), i, n);
    store(with_sign_of(other - target, weight) + push, job.gradient.floats(twin), i, n);
  });
  return sum_of(sum);
}

void update_range(const AdamUpdate job, Range range) {
  const Floats step = all(job.rate / (1 - std::pow(job.beta1, job.number)));
  const Floats unbias = all(1 / (1 - std::pow(job.beta2, job.number)));
  const Floats kept = all(1 - job.rate * job.weight_decay);
  for_each_vector(range.size(), [&](int64_t offset, int64_t n) AUSTRALIS_INLINE {
    const int64_t i = range.begin + offset;
    const Floats gradient = load(job.gradients, i, n) * all(job.gradient_factor);
    const Floats mean =
        hn::MulAdd(all(job.beta1), load(job.mean, i, n), all(1 - job.beta1) * gradient);
    const Floats variance = hn::MulAdd(all(job.beta2), load(job.variance, i, n),
                                       all(1 - job.beta2) * gradient * gradient);
    const Floats change = step * mean / (hn::Sqrt(variance * unbias) + all(job.epsilon));
    store(hn::MulSub(load(job.values, i, n), kept, change), job.values, i, n);
    store(mean, job.mean, i, n);
    store(variance, job.variance, i, n);
    store(all(0), job.gradients, i, n);
  });
}

}  // namespace

float sum_errors(const Loss& job) {
  std::vector<float> sums(job.target.rows);
  const bool pair = job.prediction.rows > job.target.rows;
  for_each_range(job.target.rows, job.prediction.columns, [&](Range fields) {
    for (int64_t field = fields.begin; field < fields.end; ++field) {
      sums[field] = pair ? field_crps(job, field) : field_error(job, field);
    }
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

void update_values(const AdamUpdate& job) {
  for_each_range(job.size, 1, [&](Range range) { update_range(job, range); });
}

}  // namespace australis::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace australis::ops::cpu {

float sum_errors(const Loss& job) {
  HWY_EXPORT_T(table, sum_errors);
  return HWY_DYNAMIC_DISPATCH_T(table)(job);
}

void update_values(const AdamUpdate& job) { HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(update_values)(job); }

}  // namespace australis::ops::cpu
#endif
