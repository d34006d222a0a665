#pragma once

#include <functional>
#include <vector>

#include "australis/io/bytes.h"

namespace australis::formats {

/// Bytes from `first` up to, but without, `end`.
struct Extent {
  int64_t first;
  int64_t end;

  int64_t size() const { return end - first; }
  bool operator==(const Extent&) const = default;
};

/// A Blosc 1 chunk is a header, a table of offsets, and blocks that decode on their own and may be
/// stored in any order. So a few rows of a global field need only a few blocks.
class BloscChunk {
 public:
  /// Gives exactly these stored bytes, or throws.
  using Fetch = std::function<io::Bytes(Extent)>;

  /// `head` is the start of the chunk, and `fetch` is called if the table runs past it. Throws
  /// unless the chunk declares exactly `size` decoded bytes.
  BloscChunk(io::ByteView head, int64_t size, Fetch fetch);

  /// The stored bytes that hold these decoded ones, ascending and merged.
  std::vector<Extent> stored(const std::vector<Extent>& decoded) const;
  /// A buffer of the chunk's size in which at least these bytes are set.
  io::Bytes decode(const std::vector<Extent>& decoded) const;

 private:
  std::vector<Extent> blocks(const std::vector<Extent>& decoded) const;

  Fetch fetch_;
  io::Bytes table_;  // With the header.
  int64_t size_;
  int64_t stored_size_ = 0;
  int64_t block_size_ = 0;
  int64_t width_ = 0;
  std::vector<Extent> places_;  // Of each block. None if the chunk is stored uncompressed.
};

/// Throws unless the whole chunk decodes to exactly `size` bytes.
io::Bytes decode_blosc(io::ByteView chunk, int64_t size);

}  // namespace australis::formats
