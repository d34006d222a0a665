#pragma once

#include <ATen/core/Tensor.h>

#include <bit>
#include <cstring>
#include <filesystem>
#include <memory>
#include <string_view>

#include "australis/core/error.h"

namespace australis::weights {

static_assert(std::endian::native == std::endian::little, "Every format here is little-endian.");

/// Writable memory, and whatever keeps it alive.
struct Bytes {
  std::string_view view;
  std::shared_ptr<void> owner;
};

/// Maps a file copy-on-write.
Bytes map_file(const std::filesystem::path& path);

/// Maps a file and parses it, adding its name to any error.
template <typename Parser>
auto parse_file(const std::filesystem::path& path, Parser parse) {
  const auto bytes = map_file(path);
  try {
    return parse(bytes);
  } catch (const Error& error) {
    fail("Cannot read {}: {}", path.string(), error.what());
  }
}

/// The values in `part` as a flat tensor, which shares memory with `bytes` if it is aligned.
at::Tensor flat_tensor(const Bytes& bytes, std::string_view part, at::ScalarType type);

/// The number of values in `shape`. Fails if it is malformed or holds more than `limit`.
int64_t checked_size(std::string_view name, at::IntArrayRef shape, uint64_t limit);

/// The memory of a contiguous CPU tensor.
std::string_view bytes_of(const at::Tensor& tensor);

/// Reads forwards, and never past the end.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes, uint64_t position = 0) : rest_(bytes) { take(position); }

  std::string_view take(uint64_t count) {
    if (count > rest_.size()) {
      fail(
          "expected {} more bytes, but found {}. The file is cut short or damaged: fetch it again.",
          count, rest_.size());
    }
    const auto taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <typename Number>
  Number read() {
    Number number;
    take(sizeof number).copy(reinterpret_cast<char*>(&number), sizeof number);
    return number;
  }

  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

}  // namespace australis::weights
