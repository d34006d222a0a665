#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <string_view>
#include <vector>

namespace australis {

/// A fast hash that tells changed inputs apart. It may differ between builds, which costs only
/// the reuse of results.
using Digest = uint64_t;

Digest digest(std::string_view bytes);
/// One for each CPU tensor, computed in parallel.
std::vector<Digest> digests(at::TensorList tensors);

}  // namespace australis
