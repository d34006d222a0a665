#include "data/workers.h"

#include <ATen/Parallel.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

namespace australis::data {

// Plain threads, since the callers are background threads: an OpenMP team for each of them would
// spin on the cores that the model needs.
void in_parallel(int64_t count, const std::function<void(int64_t)>& work, int threads) {
  std::atomic<int64_t> next = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  int64_t failed_at = count;
  const auto drain = [&] {
    for (int64_t index = next++; index < count; index = next++) {
      try {
        work(index);
      } catch (...) {
        next = count;
        const std::scoped_lock lock(mutex);
        if (index < failed_at)
          std::tie(failed_at, failure) = std::pair(index, std::current_exception());
      }
    }
  };
  {
    const auto wanted = std::min<int64_t>(count, threads > 0 ? threads : at::get_num_threads());
    std::vector<std::jthread> helpers;
    for (int64_t i = 1; i < wanted; ++i) helpers.emplace_back(drain);
    drain();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace australis::data
