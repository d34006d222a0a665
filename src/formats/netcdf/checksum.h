#pragma once

#include <span>
#include <string_view>

#include "australis/core/digest.h"

namespace australis::formats {

/// Holds the sum, modulo 2^64, of plane_checksum over the file's changing fields. A sum can be made
/// in any order, and so by many threads.
inline constexpr const char* kChecksumAttribute = "australis_values_checksum";

/// `plane` counts a variable's horizontal planes by time, then level.
Digest plane_checksum(std::string_view variable, int64_t plane, std::span<const float> values);

}  // namespace australis::formats
