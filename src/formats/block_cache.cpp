#include "formats/block_cache.h"

namespace australis::formats {

Block BlockCache::get(const Array& array, const Index& origin,
                      const std::function<Block()>& fetch) {
  const Key key{&array, origin};
  std::unique_lock lock(mutex_);
  if (const auto found = index_.find(key); found != index_.end()) {
    by_use_.splice(by_use_.begin(), by_use_, found->second);
    return found->second->second;
  }
  lock.unlock();
  Block block = fetch();
  lock.lock();
  if (index_.contains(key)) return block;
  by_use_.emplace_front(key, block);
  index_[key] = by_use_.begin();
  bytes_ += block.bytes.size();
  while (bytes_ > kBlockCacheBytes) erase(std::prev(by_use_.end()));
  return block;
}

void BlockCache::forget(const Array& array) {
  const std::scoped_lock lock(mutex_);
  auto entry = index_.lower_bound({&array, {}});
  while (entry != index_.end() && entry->first.first == &array) erase((entry++)->second);
}

void BlockCache::erase(Entries::iterator entry) {
  bytes_ -= entry->second.bytes.size();
  index_.erase(entry->first);
  by_use_.erase(entry);
}

}  // namespace australis::formats
