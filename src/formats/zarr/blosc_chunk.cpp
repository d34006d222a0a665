#include "formats/zarr/blosc_chunk.h"

#include <blosc.h>

#include <algorithm>

#include "australis/io/fault.h"

namespace australis::formats {
namespace {

constexpr int64_t kHeader = BLOSC_MIN_HEADER_LENGTH;

std::vector<Extent> merged(std::vector<Extent> extents) {
  std::ranges::sort(extents, {}, &Extent::first);
  std::vector<Extent> runs;
  for (const auto& extent : extents) {
    if (!runs.empty() && extent.first <= runs.back().end) {
      runs.back().end = std::max(runs.back().end, extent.end);
    } else {
      runs.push_back(extent);
    }
  }
  return runs;
}

int64_t word(io::ByteView bytes, int64_t offset) {
  return io::little_endian(bytes.subspan(offset, 4));
}

void require_size(io::ByteView head, int64_t size) {
  if (std::ssize(head) < kHeader) fail<io::Fault>("it is truncated, with {} bytes", head.size());
  if (word(head, 4) != size)
    fail<io::Fault>("it declares {} bytes where {} are expected", word(head, 4), size);
}

}  // namespace

BloscChunk::BloscChunk(io::ByteView head, int64_t size, Fetch fetch)
    : fetch_(std::move(fetch)), size_(size) {
  require_size(head, size);
  width_ = head[3];
  block_size_ = word(head, 8);
  stored_size_ = word(head, 12);
  const bool uncompressed = (head[2] & BLOSC_MEMCPYED) != 0;
  const int64_t count =
      uncompressed || block_size_ == 0 ? 0 : (size + block_size_ - 1) / block_size_;
  const int64_t table_end = kHeader + 4 * count;
  // Blosc stores a chunk as it is, sooner than let it grow.
  if (width_ == 0 || block_size_ == 0 || stored_size_ > size + kHeader ||
      table_end > stored_size_ || (uncompressed && stored_size_ != size + kHeader)) {
    fail<io::Fault>("its Blosc header is inconsistent");
  }
  if (std::ssize(head) < table_end) {
    table_ = fetch_({0, table_end});
  } else {
    table_ = io::Bytes(table_end);
    std::copy_n(head.begin(), table_end, table_.data());
  }

  std::vector<int64_t> starts;
  for (int64_t block = 0; block < count; ++block) {
    starts.push_back(word(table_.view(), kHeader + 4 * block));
    if (starts.back() < table_end || starts.back() >= stored_size_)
      fail<io::Fault>("a Blosc block lies outside it");
  }
  auto ascending = starts;
  ascending.push_back(stored_size_);
  std::ranges::sort(ascending);
  for (const int64_t start : starts)
    places_.push_back({start, *std::ranges::upper_bound(ascending, start)});
}

// Runs of block numbers.
std::vector<Extent> BloscChunk::blocks(const std::vector<Extent>& decoded) const {
  std::vector<Extent> numbers;
  numbers.reserve(decoded.size());
  for (const auto& [first, end] : decoded)
    numbers.push_back({first / block_size_, (end - 1) / block_size_ + 1});
  return merged(std::move(numbers));
}

std::vector<Extent> BloscChunk::stored(const std::vector<Extent>& decoded) const {
  std::vector<Extent> extents;
  if (places_.empty()) {
    for (const auto& [first, end] : decoded) extents.push_back({kHeader + first, kHeader + end});
  } else {
    for (const auto& [first, end] : blocks(decoded))
      extents.insert(extents.end(), places_.begin() + first, places_.begin() + end);
  }
  return merged(std::move(extents));
}

io::Bytes BloscChunk::decode(const std::vector<Extent>& decoded) const {
  io::Bytes values(size_);
  if (places_.empty()) {
    for (const auto& extent : stored(decoded))
      std::ranges::copy(fetch_(extent).view(), values.data() + extent.first - kHeader);
    return values;
  }
  // The chunk, with holes where its other blocks would be.
  const io::Bytes chunk(stored_size_);
  std::ranges::copy(table_.view(), chunk.data());
  for (const auto& extent : stored(decoded))
    std::ranges::copy(fetch_(extent).view(), chunk.data() + extent.first);
  for (const auto& run : blocks(decoded)) {
    const int64_t first = (run.first * block_size_ + width_ - 1) / width_;
    const int64_t count = std::min(run.end * block_size_, size_) / width_ - first;
    const bool aligned = size_ % width_ == 0 && block_size_ % width_ == 0;
    if (!aligned || blosc_getitem(chunk.data(), first, count, values.data() + first * width_) !=
                        count * width_) {
      fail<io::Fault>("a Blosc block does not decode");
    }
  }
  return values;
}

io::Bytes decode_blosc(io::ByteView chunk, int64_t size) {
  require_size(chunk, size);
  size_t declared = 0;
  if (blosc_cbuffer_validate(chunk.data(), chunk.size(), &declared) != 0) {
    fail<io::Fault>("it is truncated or not Blosc, with {} of {} bytes", chunk.size(),
                    word(chunk, 12));
  }
  io::Bytes values(size);
  if (blosc_decompress_ctx(chunk.data(), values.data(), size, 1) != size)
    fail<io::Fault>("it does not decode");
  return values;
}

}  // namespace australis::formats
