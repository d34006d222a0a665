#pragma once

#include <cstdint>
#include <functional>

namespace australis::data {

/// Calls `work` for 0 to count - 1, handing each to the next free thread, and rethrows the first
/// failure. The default is one thread for each that LibTorch uses.
void in_parallel(int64_t count, const std::function<void(int64_t)>& work, int threads = 0);

}  // namespace australis::data
