#pragma once

#include <cstdint>

namespace australis {

inline constexpr double kGibibyte = 1 << 30;

/// Bytes of main memory that this process could still take: what the system has to spare, within
/// any limit that a container or a batch scheduler has set.
int64_t available_host_memory();

/// The largest that this process's resident set has been, in bytes.
int64_t peak_host_memory();

}  // namespace australis
