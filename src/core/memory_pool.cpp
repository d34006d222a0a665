#include "australis/core/memory_pool.h"

#include <c10/core/impl/alloc_cpu.h>
#include <sys/mman.h>

#include <map>
#include <mutex>
#include <set>

#include "australis/core/error.h"
#include "australis/core/memory.h"

namespace australis {
namespace {

constexpr size_t kSmallestBlock = 16 << 10;  // malloc reuses smaller ones well enough.
constexpr size_t kHugePage = 2 << 20;
constexpr size_t kSmallestSegment = 64 << 20;
constexpr size_t kCacheLine = 64;

size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

// Cuts mapped segments into blocks by best fit, and joins free neighbours again.
class MemoryPool {
 public:
  void* take(size_t bytes) {
    const std::scoped_lock lock(mutex_);
    auto fit = free_.lower_bound({bytes, nullptr});
    if (fit == free_.end()) {
      unmap_unused_segments();
      map_segment(bytes);
      fit = free_.lower_bound({bytes, nullptr});
    }
    const auto [size, data] = *fit;
    free_.erase(fit);
    Block& block = blocks_.at(data);
    if (size > bytes) add_free(data + bytes, size - bytes, block.segment);
    block.size = bytes;
    return data;
  }

  // False if the memory is not the pool's.
  bool give_back(void* data) {
    const std::scoped_lock lock(mutex_);
    auto first = blocks_.find(static_cast<std::byte*>(data));
    if (first == blocks_.end()) return false;
    std::byte* segment = first->second.segment;
    const auto joins = [&](auto other) {
      return other->second.segment == segment && free_.erase({other->second.size, other->first});
    };
    auto last = first;
    if (first != blocks_.begin() && joins(std::prev(first))) --first;
    if (std::next(last) != blocks_.end() && joins(std::next(last))) ++last;
    std::byte* begin = first->first;
    const size_t size = last->first + last->second.size - begin;
    blocks_.erase(first, std::next(last));
    add_free(begin, size, segment);
    return true;
  }

  void trim() {
    const std::scoped_lock lock(mutex_);
    unmap_unused_segments();
  }

 private:
  struct Block {
    size_t size;
    std::byte* segment;
  };

  void add_free(std::byte* data, size_t size, std::byte* segment) {
    blocks_[data] = {size, segment};
    free_.emplace(size, data);
  }

  void map_segment(size_t bytes) {
    const size_t size = round_up(std::max(bytes, kSmallestSegment), kHugePage);
    void* mapped = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) {
      fail("Out of memory: {:.2f} GiB more were needed. Use a smaller region or batch.",
           size / kGibibyte);
    }
    madvise(mapped, size, MADV_HUGEPAGE);
    auto* segment = static_cast<std::byte*>(mapped);
    segments_[segment] = size;
    add_free(segment, size, segment);
  }

  void unmap_unused_segments() {
    std::erase_if(segments_, [&](const auto& segment) {
      const auto [data, size] = segment;
      if (!free_.erase({size, data})) return false;
      blocks_.erase(data);
      munmap(data, size);
      return true;
    });
  }

  std::mutex mutex_;
  std::map<std::byte*, size_t> segments_;
  std::map<std::byte*, Block> blocks_;
  std::set<std::pair<size_t, std::byte*>> free_;
};

// Never destroyed, since static tensors and threads' buffers may outlive any other static.
MemoryPool& pool() {
  static auto* pool = new MemoryPool;
  return *pool;
}

}  // namespace

void* take_from_pool(size_t bytes) {
  return bytes < kSmallestBlock ? c10::alloc_cpu(bytes) : pool().take(round_up(bytes, kCacheLine));
}

void return_to_pool(void* data) {
  if (!pool().give_back(data)) c10::free_cpu(data);
}

void trim_pool() { pool().trim(); }

}  // namespace australis
