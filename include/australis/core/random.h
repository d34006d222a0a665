#pragma once

#include <ATen/core/Generator.h>

#include <cstdint>
#include <string_view>

namespace australis {

/// A CPU generator whose draws depend on nothing but its key, so that neither the order of the
/// work nor resuming changes them.
at::Generator keyed_generator(uint64_t seed, std::string_view purpose, uint64_t index = 0);

}  // namespace australis
