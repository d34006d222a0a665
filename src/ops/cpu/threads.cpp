#include "ops/cpu/threads.h"

#include <ATen/Parallel.h>

#include <atomic>

namespace australis::ops::cpu {

int64_t thread_count() { return at::get_num_threads(); }

void for_each_task(int64_t count, c10::function_ref<void(int64_t)> task) {
  // Each thread starts on a share of its own, which is the same rows from kernel to kernel and so
  // is in its cache. Then it helps with the others' shares.
  struct alignas(64) Progress {
    std::atomic<int64_t> taken = 0;
  };
  const int64_t threads = std::min(count, thread_count());
  std::vector<Progress> progress(threads);
  at::parallel_for(0, threads, 1, [&](int64_t own, int64_t /*end*/) {
    for (int64_t turn = 0; turn < threads; ++turn) {
      const int64_t owner = (own + turn) % threads;
      const Range share = Range{0, count}.part(owner, threads);
      auto& taken = progress[owner].taken;
      for (int64_t i = taken++; i < share.size(); i = taken++) task(share.begin + i);
    }
  });
}

int64_t task_count(int64_t rows, int64_t row_size) {
  constexpr int64_t kValuesPerTask = 8 << 10;
  constexpr int64_t kTasksPerThread = 4;
  return std::min(
      {rows, divide_up(rows * row_size, kValuesPerTask), kTasksPerThread * thread_count()});
}

}  // namespace australis::ops::cpu
