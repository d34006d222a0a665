#pragma once

#include <cstdint>
#include <memory>
#include <span>

namespace australis::io {

using ByteView = std::span<const uint8_t>;

/// A shared buffer that starts uninitialised, so that the parts never written cost no memory.
class Bytes {
 public:
  Bytes() = default;
  explicit Bytes(size_t size);

  uint8_t* data() const { return data_.get(); }
  size_t size() const { return size_; }
  ByteView view() const { return {data(), size_}; }
  void shrink(size_t size) { size_ = size; }

 private:
  std::shared_ptr<uint8_t[]> data_;
  size_t size_ = 0;
};

inline uint64_t big_endian(ByteView bytes) {
  uint64_t value = 0;
  for (const uint8_t byte : bytes) value = value << 8 | byte;
  return value;
}

inline uint64_t little_endian(ByteView bytes) {
  uint64_t value = 0;
  for (size_t i = bytes.size(); i-- > 0;) value = value << 8 | bytes[i];
  return value;
}

}  // namespace australis::io
