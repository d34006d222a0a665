#pragma once

#include <functional>
#include <list>
#include <map>
#include <mutex>

#include "formats/array.h"

namespace australis::formats {

inline constexpr size_t kBlockCacheBytes = size_t{512} << 20;

/// Decoded chunks that hold more times than were asked for, so that reading sample by sample does
/// not inflate a chunk for each. The least recently used go first. Each Context has one.
class BlockCache {
 public:
  Block get(const Array& array, const Index& origin, const std::function<Block()>& fetch);
  /// Must be called before the array is destroyed.
  void forget(const Array& array);

 private:
  using Key = std::pair<const Array*, Index>;
  using Entries = std::list<std::pair<Key, Block>>;

  void erase(Entries::iterator entry);

  std::mutex mutex_;
  Entries by_use_;
  std::map<Key, Entries::iterator> index_;
  size_t bytes_ = 0;
};

}  // namespace australis::formats
