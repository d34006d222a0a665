#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/window_attention.cpp"
#include <hwy/foreach_target.h>

#include <cmath>
#include <vector>

#include "ops/cpu/attention.h"
#include "ops/cpu/product-inl.h"
#include "ops/cpu/threads.h"

HWY_BEFORE_NAMESPACE();
namespace australis::ops::cpu::HWY_NAMESPACE {
namespace {

enum Part { kQuery, kKey, kValue };

// One head of one window. Its padded tokens are all alike, so they become a single last key whose
// score gains the logarithm of their number.
class Head {
 public:
  void select(const WindowAttention& job, int64_t task) {
    job_ = &job;
    window_ = task / job.heads;
    width_ = job.qkv.columns / 3;
    size_ = width_ / job.heads;
    column_ = task % job.heads * size_;
    tokens_ = job.tokens + window_ * job.slots;
    count_ = job.counts[window_];
    keys_ = std::min(count_ + 1, job.slots);
    for (const Part part : {kQuery, kKey, kValue}) {
      parts_[part] = gather(job.qkv, part, part == kQuery ? count_ : keys_, rooms_[part]);
    }
    if (count_ > 0) find_shares();
  }

  void attend(const Matrix& output) {
    left_from_rows(shares_, job_->arithmetic, left_);
    emit(parts_[kValue], output, kQuery);
  }

  void pull_back(const Matrix& all_dy, const Matrix& gradient, const Matrix& padding) {
    const Matrix dy = gather(all_dy, kQuery, count_, dy_room_);
    const Matrix scores = product_of_rows(dy, parts_[kValue], gradient_room_);
    const Floats scale = all(1 / std::sqrt(size_));
    for (int64_t row = 0; row < count_; ++row) {
      const float* shares = shares_.floats(row);
      float* values = scores.floats(row);
      Floats mean = all(0);
      for_each_vector(keys_, [&](int64_t i, int64_t n) AUSTRALIS_INLINE {
        mean = hn::MulAdd(load(shares, i), first(n, load(values, i)), mean);
      });
      mean = hn::SumOfLanes(kFloats, mean);
      for_each_vector(keys_, [&](int64_t i, int64_t n) AUSTRALIS_INLINE {
        store((first(n, load(values, i)) - mean) * load(shares, i) * scale, values, i);
      });
    }
    left_from_rows(scores, job_->arithmetic, left_);
    emit(parts_[kKey], gradient, kQuery);
    left_from_columns(scores, job_->arithmetic, left_);
    emit(parts_[kQuery], gradient, kKey, padding);
    left_from_columns(shares_, job_->arithmetic, left_);
    emit(dy, gradient, kValue, padding);
  }

  bool empty() const { return count_ == 0; }

 private:
  Matrix gather(const Matrix& source, Part part, int64_t rows, Scratch& room) const {
    const Matrix gathered = room.shape(rows, size_, source.element);
    const int64_t column = part * width_ + column_;
    for (int64_t row = 0; row < rows; ++row) {
      copy(row < count_ ? source.row(tokens_[row], column) : job_->padding + column,
           gathered.row(row), size_);
    }
    return gathered;
  }

  // Multiplies the left operand by `factor`, into this head's place in a part of the target.
  void emit(const Matrix& factor, const Matrix& target, Part part, const Matrix& padding = {}) {
    const Matrix result = result_room_.shape(left_.lines, size_);
    const int64_t column = part * width_ + column_;
    for (int64_t row = 0; row < count_; ++row) prefetch(target.row(tokens_[row], column), size_);
    right_from_columns(factor, job_->arithmetic, right_);
    multiply_operands(left_, right_, {.result = result});
    for (int64_t row = 0; row < count_; ++row) {
      copy(result.row(row), target.row(tokens_[row], column), size_);
    }
    if (padding && keys_ > count_) copy(result.row(count_), padding.row(window_, column), size_);
  }

  Matrix product_of_rows(const Matrix& a, const Matrix& b, Scratch& room) {
    const Matrix product = room.shape(a.rows, b.rows);
    left_from_rows(a, job_->arithmetic, left_);
    right_from_rows(b, job_->arithmetic, right_);
    multiply_operands(left_, right_, {.result = product});
    return product;
  }

  // The offsets of the scores of every key, for a query in this group.
  void find_offsets(int32_t group) {
    const int32_t* groups = job_->groups + window_ * job_->slots;
    float* offsets = offsets_.reserve(keys_ + kLanes);
    for_each_vector(keys_, [&](int64_t i, int64_t n) AUSTRALIS_INLINE {
      const auto apart = load_as<int32_t>(groups, i, n) != hn::Set(kInts, group);
      store(hn::IfThenElseZero(hn::RebindMask(kFloats, apart), all(job_->masked_score)), offsets,
            i);
    });
    store(all(-INFINITY), offsets, keys_);
    if (keys_ > count_) offsets[count_] += std::log(static_cast<float>(job_->slots - count_));
  }

  // Each pass covers all rows, so that one row's reductions overlap with the next row's work.
  void find_shares() {
    shares_ = product_of_rows(parts_[kQuery], parts_[kKey], shares_room_);
    const Matrix shares = shares_;
    const int32_t* groups = job_->groups + window_ * job_->slots;
    const Floats scale = all(1 / std::sqrt(size_));
    const int64_t padded = round_up(keys_, kLanes);
    float* summaries = summaries_.reserve(count_);
    for (int64_t row = 0; row < shares.rows; ++row) {
      if (row == 0 || groups[row] != groups[row - 1]) find_offsets(groups[row]);
      const float* offsets = offsets_.data();
      float* scores = shares.floats(row);
      Floats peak = all(-INFINITY);
      for_each_vector(shares.columns, [&](int64_t i, int64_t n) AUSTRALIS_INLINE {
        const Floats score = hn::MulAdd(first(n, load(scores, i)), scale, load(offsets, i));
        peak = hn::Max(peak, score);
        store(score, scores, i);
      });
      summaries[row] = hn::ReduceMax(kFloats, peak);
    }
    for (int64_t row = 0; row < shares.rows; ++row) {
      float* scores = shares.floats(row);
      const Floats peak = all(summaries[row]);
      Floats total = all(0);
      for (int64_t i = 0; i < padded; i += kLanes) {
        const Floats share = exponential(load(scores, i) - peak);
        total += share;
        store(share, scores, i);
      }
      summaries[row] = 1 / sum_of(total);
    }
    for (int64_t row = 0; row < shares.rows; ++row) {
      float* values = shares.floats(row);
      const Floats factor = all(summaries[row]);
      for (int64_t i = 0; i < padded; i += kLanes) store(load(values, i) * factor, values, i);
    }
  }

  const WindowAttention* job_ = nullptr;
  const int32_t* tokens_ = nullptr;
  int64_t window_ = 0;
  int64_t width_ = 0;
  int64_t size_ = 0;    // Channels in a head.
  int64_t column_ = 0;  // This head's first channel.
  int64_t count_ = 0;   // Real tokens.
  int64_t keys_ = 0;
  Matrix parts_[3];
  Matrix shares_;  // (count, keys)
  Operand left_;
  Operand right_;
  Buffer<float> offsets_;
  Buffer<float> summaries_;
  Scratch rooms_[3];
  Scratch shares_room_;
  Scratch gradient_room_;
  Scratch dy_room_;
  Scratch result_room_;
};

void for_each_head(const WindowAttention& job, c10::function_ref<void(Head&)> work) {
  for_each_task(job.windows * job.heads, [&](int64_t task) {
    thread_local Head head;
    head.select(job, task);
    if (!head.empty()) work(head);
  });
}

}  // namespace

void attend_in_windows(const WindowAttention& job, const Matrix& output) {
  for_each_head(job, [&](Head& head) { head.attend(output); });
}

void window_gradient(const WindowAttention& job, const Matrix& dy, const Matrix& qkv,
                     const Matrix& padding) {
  for_each_head(job, [&](Head& head) { head.pull_back(dy, qkv, padding); });
}

}  // namespace australis::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace australis::ops::cpu {

void attend_in_windows(const WindowAttention& job, const Matrix& output) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(attend_in_windows)(job, output);
}

void window_gradient(const WindowAttention& job, const Matrix& dy, const Matrix& qkv,
                     const Matrix& padding) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(window_gradient)(job, dy, qkv, padding);
}

}  // namespace australis::ops::cpu
#endif
