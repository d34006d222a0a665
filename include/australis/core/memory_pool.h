#pragma once

#include <cstddef>

namespace australis {

/// Memory aligned to a cache line. Large blocks come from huge pages that are kept for reuse,
/// because faulting fresh pages in takes longer than most kernels take to fill them.
void* take_from_pool(size_t bytes);
void return_to_pool(void* data);

/// Gives the system back the pages that nothing is using.
void trim_pool();

}  // namespace australis
