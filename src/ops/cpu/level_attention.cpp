#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/level_attention.cpp"
#include <hwy/foreach_target.h>

#include <cmath>

#include "ops/cpu/attention.h"
#include "ops/cpu/threads.h"
#include "ops/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace australis::ops::cpu::HWY_NAMESPACE {
namespace {

// Copies a column's keys into `local`, with the bias added and the scores turned into shares.
void read_column(const LevelAttention& job, int64_t column, const Matrix local) {
  const int64_t columns = job.keys.rows / local.rows;
  for (int64_t level = 0; level < local.rows; ++level) {
    const Row keys = job.keys.row(level * columns + column);
    const float* bias = job.bias.floats(level);
    for_each_vector(local.columns, [&](int64_t i, int64_t n) AUSTRALIS_INLINE {
      store(load(keys, i, n) + load(bias, i, n), local.floats(level), i);
    });
  }
  const Matrix scores = local.columns_in({job.width, local.columns});
  for_each_vector(scores.columns, [&](int64_t i, int64_t n) AUSTRALIS_INLINE {
    Floats peak = all(-INFINITY);
    Floats total = all(0);
    for (int64_t level = 0; level < scores.rows; ++level) {
      peak = hn::Max(peak, load(scores.floats(level), i, n));
    }
    for (int64_t level = 0; level < scores.rows; ++level) {
      const Floats share = exponential(load(scores.floats(level), i, n) - peak);
      total += share;
      store(share, scores.floats(level), i, n);
    }
    const Floats factor = all(1) / total;
    for (int64_t level = 0; level < scores.rows; ++level) {
      store(load(scores.floats(level), i, n) * factor, scores.floats(level), i, n);
    }
  });
}

// Sums the rows of `terms`, weighting head h of row r by weights[r * stride + h].
void mix(const Matrix terms, const float* weights, int64_t stride, int64_t heads, Row result) {
  const int64_t size = terms.columns / heads;
  for (int64_t head = 0; head < heads; ++head) {
    for_each_vector(size, [&](int64_t i, int64_t n) AUSTRALIS_INLINE {
      Floats sum = all(0);
      for (int64_t row = 0; row < terms.rows; ++row) {
        const auto* values = reinterpret_cast<const float*>(terms.data + row * terms.stride);
        sum = hn::MulAdd(all(weights[row * stride + head]), load(values, head * size + i, n), sum);
      }
      store(sum, result, head * size + i, n);
    });
  }
}

// Writes the gradient of each share, (levels, queries * heads), then carries it through the
// softmax.
void score_gradient(const LevelAttention& job, const Matrix local, const Matrix dy,
                    const Matrix result) {
  const int64_t size = job.width / job.heads;
  for (int64_t level = 0; level < local.rows; ++level) {
    const float* values = local.floats(level);
    float* dots = result.floats(level);
    for (int64_t query = 0; query < dy.rows; ++query) {
      const float* pulls = dy.floats(query);
      for (int64_t start = 0; start < dy.columns; start += size) {
        Floats sum = all(0);
        for_each_vector(size, [&](int64_t i, int64_t n) AUSTRALIS_INLINE {
          sum = hn::MulAdd(load(values, start + i, n), load(pulls, start + i, n), sum);
        });
        *dots++ = sum_of(sum);
      }
    }
  }
  const Matrix shares = local.columns_in({job.width, local.columns});
  for_each_vector(shares.columns, [&](int64_t i, int64_t n) AUSTRALIS_INLINE {
    Floats mean = all(0);
    for (int64_t level = 0; level < shares.rows; ++level) {
      mean = hn::MulAdd(load(shares.floats(level), i, n), load(result.floats(level), i, n), mean);
    }
    for (int64_t level = 0; level < shares.rows; ++level) {
      float* dots = result.floats(level);
      store((load(dots, i, n) - mean) * load(shares.floats(level), i, n), dots, i, n);
    }
  });
}

void for_each_column(const LevelAttention& job,
                     c10::function_ref<void(int64_t, const Matrix&)> work) {
  const int64_t levels = job.bias.rows;
  for_each_range(job.keys.rows / levels, levels * job.queries * job.width, [&](Range columns) {
    thread_local Scratch room;
    const Matrix local = room.shape(levels, job.width + job.queries * job.heads);
    for (int64_t column = columns.begin; column < columns.end; ++column) {
      read_column(job, column, local);
      work(column, local);
    }
  });
}

}  // namespace

void attend_over_levels(const LevelAttention& job, const Matrix& output) {
  const int64_t columns = output.rows / job.queries;
  for_each_column(job, [&](int64_t column, const Matrix& local) {
    for (int64_t query = 0; query < job.queries; ++query) {
      mix(local.columns_in({0, job.width}), local.floats(0) + job.width + query * job.heads,
          local.stride / sizeof(float), job.heads, output.row(query * columns + column));
    }
  });
}

void level_gradient(const LevelAttention& job, const Matrix& dy, const Matrix& keys) {
  const int64_t columns = dy.rows / job.queries;
  for_each_column(job, [&](int64_t column, const Matrix& local) {
    thread_local Scratch dy_room;
    thread_local Scratch scores_room;
    const Matrix pulls = dy_room.shape(job.queries, job.width);
    const Matrix scores = scores_room.shape(local.rows, keys.columns - job.width);
    for (int64_t query = 0; query < job.queries; ++query) {
      copy(dy.row(query * columns + column), pulls.row(query), job.width);
    }
    std::fill_n(scores.data, scores.rows * scores.stride, std::byte{0});
    score_gradient(job, local, pulls, scores);
    for (int64_t level = 0; level < local.rows; ++level) {
      const int64_t row = level * columns + column;
      mix(pulls, local.floats(level) + job.width, job.heads, job.heads, keys.row(row));
      copy(scores.row(level), keys.row(row, job.width), scores.columns);
    }
  });
}

}  // namespace australis::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace australis::ops::cpu {

void attend_over_levels(const LevelAttention& job, const Matrix& output) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(attend_over_levels)(job, output);
}

void level_gradient(const LevelAttention& job, const Matrix& dy, const Matrix& keys) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(level_gradient)(job, dy, keys);
}

}  // namespace australis::ops::cpu
#endif
