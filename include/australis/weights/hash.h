#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "australis/weights/tensor_file.h"

namespace australis::weights {

/// All three give 64 lower-case hexadecimal digits.
std::string sha256(std::string_view bytes);
std::string sha256_of_file(const std::filesystem::path& path);

/// Identifies weights by their names, types, shapes and values, whatever their strides, device or
/// file format. Adapters store it, so its definition must never change.
std::string fingerprint(const Tensors& tensors);

}  // namespace australis::weights
