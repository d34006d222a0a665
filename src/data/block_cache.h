#pragma once

#include <functional>

#include "data/array.h"

namespace australis::data {

inline constexpr size_t kBlockCacheBytes = size_t{512} << 20;

/// The process's decoded chunks that hold more times than were asked for, so that reading sample
/// by sample does not inflate a chunk for each. The least recently used go first.
Block cached_block(const Array& array, const Index& origin, const std::function<Block()>& fetch);

/// Must be called before the array is destroyed.
void forget_blocks(const Array& array);

}  // namespace australis::data
