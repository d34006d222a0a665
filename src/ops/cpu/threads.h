#pragma once

#include <c10/util/FunctionRef.h>

#include "ops/cpu/matrix.h"

namespace australis::ops::cpu {

/// LibTorch's thread count.
int64_t thread_count();

/// Runs tasks 0 to count - 1, each on whichever thread is free, so that slow or busy cores hold
/// nobody up. Results must depend on the task's number only.
void for_each_task(int64_t count, c10::function_ref<void(int64_t)> task);

/// Into how many tasks to cut `rows` rows of `row_size` values, for a pass over memory.
int64_t task_count(int64_t rows, int64_t row_size);

inline void for_each_range(int64_t rows, int64_t row_size, c10::function_ref<void(Range)> work) {
  const int64_t tasks = task_count(rows, row_size);
  for_each_task(tasks, [&](int64_t task) { work(Range{0, rows}.part(task, tasks)); });
}

}  // namespace australis::ops::cpu
