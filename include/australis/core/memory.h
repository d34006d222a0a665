#pragma once

#include <cstdint>

namespace australis {

inline constexpr double kGibibyte = 1 << 30;

/// Bytes of main memory that this process could still take: what the system has to spare, within
/// any limit that a container or a batch scheduler has set.
int64_t available_host_memory();

}  // namespace australis
