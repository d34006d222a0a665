#pragma once

#include <ATen/Parallel.h>

#include "australis/net/http.h"

namespace australis::data {

/// Calls `work` for 0 to count - 1 on as many threads as LibTorch uses. They are plain threads:
/// an OpenMP team for each background caller would spin on the cores that the model needs.
inline void on_all_cores(int64_t count, const std::function<void(int64_t)>& work) {
  net::in_parallel(count, at::get_num_threads(), work);
}

}  // namespace australis::data
