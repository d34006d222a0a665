#include "data/block_cache.h"

#include <list>
#include <map>
#include <mutex>

namespace australis::data {
namespace {

using Key = std::pair<const Array*, Index>;

struct Cache {
  using Entries = std::list<std::pair<Key, Block>>;

  void erase(Entries::iterator entry) {
    bytes -= entry->second.bytes.size();
    index.erase(entry->first);
    by_use.erase(entry);
  }

  std::mutex mutex;
  Entries by_use;
  std::map<Key, Entries::iterator> index;
  size_t bytes = 0;
};

// Never destroyed, since a Dataset in a static variable may outlive it.
Cache& cache() {
  static auto* const instance = new Cache;
  return *instance;
}

}  // namespace

Block cached_block(const Array& array, const Index& origin, const std::function<Block()>& fetch) {
  auto& blocks = cache();
  const Key key{&array, origin};
  std::unique_lock lock(blocks.mutex);
  if (const auto found = blocks.index.find(key); found != blocks.index.end()) {
    blocks.by_use.splice(blocks.by_use.begin(), blocks.by_use, found->second);
    return found->second->second;
  }
  lock.unlock();
  Block block = fetch();
  lock.lock();
  if (blocks.index.contains(key)) return block;
  blocks.by_use.emplace_front(key, block);
  blocks.index[key] = blocks.by_use.begin();
  blocks.bytes += block.bytes.size();
  while (blocks.bytes > kBlockCacheBytes) blocks.erase(std::prev(blocks.by_use.end()));
  return block;
}

void forget_blocks(const Array& array) {
  auto& blocks = cache();
  const std::scoped_lock lock(blocks.mutex);
  auto entry = blocks.index.lower_bound({&array, {}});
  while (entry != blocks.index.end() && entry->first.first == &array)
    blocks.erase((entry++)->second);
}

}  // namespace australis::data
