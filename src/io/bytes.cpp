#include "australis/io/bytes.h"

#include <bit>
#include <deque>
#include <mutex>

namespace australis::io {
namespace {

// malloc hands buffers of a chunk's size back to the kernel, and faulting them in again costs as
// much as LZ4 does. So the last few are kept.
class BufferPool {
 public:
  static constexpr size_t kSmallest = size_t{64} << 10;
  static constexpr size_t kLargest = size_t{16} << 20;

  std::unique_ptr<uint8_t[]> take(size_t capacity) {
    const std::scoped_lock lock(mutex_);
    for (auto spare = spares_.begin(); spare != spares_.end(); ++spare) {
      if (spare->first != capacity) continue;
      auto buffer = std::move(spare->second);
      spares_.erase(spare);
      held_ -= capacity;
      return buffer;
    }
    return std::make_unique_for_overwrite<uint8_t[]>(capacity);
  }

  void give(uint8_t* buffer, size_t capacity) {
    constexpr size_t kMostHeld = size_t{128} << 20;
    const std::scoped_lock lock(mutex_);
    spares_.emplace_front(capacity, buffer);
    for (held_ += capacity; held_ > kMostHeld; spares_.pop_back()) held_ -= spares_.back().first;
  }

 private:
  std::mutex mutex_;
  std::deque<std::pair<size_t, std::unique_ptr<uint8_t[]>>> spares_;
  size_t held_ = 0;
};

}  // namespace

Bytes::Bytes(size_t size) : size_(size) {
  if (size < BufferPool::kSmallest || size > BufferPool::kLargest) {
    data_ = std::make_unique_for_overwrite<uint8_t[]>(size);
    return;
  }
  static auto* const pool = new BufferPool;  // Never destroyed, since buffers may outlive it.
  const size_t grain = std::bit_floor(size) / 8;
  const size_t capacity = (size + grain - 1) / grain * grain;
  data_.reset(pool->take(capacity).release(),
              [capacity](uint8_t* buffer) { pool->give(buffer, capacity); });
}

}  // namespace australis::io
