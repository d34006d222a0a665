#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace australis {

/// XXH3, a fast hash that tells changed inputs apart. Stored files hold it, so it must never
/// change.
using Digest = uint64_t;

Digest digest(std::string_view bytes);
/// One for each tensor, computed in parallel.
std::vector<Digest> digests(at::TensorList tensors);

/// 16 hexadecimal digits.
std::string to_hex(Digest value);

}  // namespace australis
