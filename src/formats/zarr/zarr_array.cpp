#include "formats/zarr/zarr_array.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "australis/core/threads.h"
#include "australis/formats/field.h"

namespace australis::formats {
namespace {

constexpr int64_t kHeadBytes = 1024;  // Holds the table of a Blosc chunk of up to 252 blocks.

}  // namespace

ZarrArray::ZarrArray(std::shared_ptr<const ZarrStore> store, const std::string& array_name,
                     ZarrLayout layout)
    : store_(std::move(store)),
      layout_(std::move(layout)),
      chunk_bytes_(product_up_to(layout_.chunk, kLargestChunk) * layout_.type.width) {
  file = store_->label();
  name = array_name;
  dimensions = layout_.dimensions;
  shape = layout_.shape;
  chunk = layout_.chunk;
  type = layout_.type;
  attributes = layout_.attributes;
  connections = store_->connections();
  refusal = layout_.refusal;
}

std::string ZarrArray::key_of(const Index& origin) const {
  const Index& sizes = layout_.shard.empty() ? chunk : layout_.shard;
  std::vector<std::string> parts;
  if (!layout_.key_prefix.empty()) parts.push_back(layout_.key_prefix);
  for (size_t axis = 0; axis < origin.size(); ++axis)
    parts.push_back(std::to_string(origin[axis] / sizes[axis]));
  return fmt::format("{}/{}{}", name, fmt::join(parts, layout_.key_separator),
                     parts.empty() ? "0" : "");
}

std::optional<io::Bytes> ZarrArray::read(const Place& place, std::optional<Extent> part) const {
  if (place.extent) {
    const auto [first, end] = part.value_or(Extent{0, place.extent->size()});
    part = {place.extent->first + first, std::min(place.extent->first + end, place.extent->end)};
  }
  if (!part) return store_->read(place.key);
  return store_->read(place.key, io::ByteRange{part->first, std::max<int64_t>(part->size(), 0)});
}

// An offset and a size, of 8 bytes each, for every chunk.
std::optional<io::Bytes> ZarrArray::shard_index(const std::string& key, int64_t chunks) const {
  const std::scoped_lock lock(mutex_);
  if (const auto found = shard_indices_.find(key); found != shard_indices_.end())
    return found->second;
  const int64_t size = 16 * chunks + (layout_.index_checksum ? 4 : 0);
  const auto stored = store_->read(key, io::ByteRange{layout_.index_first ? 0 : -size, size});
  if (!stored) return std::nullopt;
  if (shard_indices_.size() >= 16) shard_indices_.clear();
  const std::vector codecs(layout_.index_checksum ? 1 : 0, Codec::crc32c);
  return shard_indices_[key] = decode_chunk(*stored, codecs, 16 * chunks, 8);
}

std::optional<ZarrArray::Place> ZarrArray::place_of(const Index& origin) const {
  Place place{key_of(origin)};
  if (layout_.shard.empty()) return place;
  constexpr int64_t kMostChunks = 1 << 20;
  Index counts;
  for (size_t axis = 0; axis < origin.size(); ++axis)
    counts.push_back(layout_.shard[axis] / chunk[axis]);
  const int64_t chunks = product_up_to(counts, kMostChunks);
  if (chunks > kMostChunks)
    fail<io::Fault>("its shard has more than the limit of {} chunks", kMostChunks);
  int64_t number = 0;
  for (size_t axis = 0; axis < origin.size(); ++axis)
    number = number * counts[axis] + origin[axis] / chunk[axis] % counts[axis];
  const auto index = shard_index(place.key, chunks);
  if (!index) return std::nullopt;
  const uint64_t offset = io::little_endian(index->view().subspan(16 * number, 8));
  const uint64_t size = io::little_endian(index->view().subspan(16 * number + 8, 8));
  if (offset == ~uint64_t{0}) return std::nullopt;
  if (offset > uint64_t{1} << 60 || size > 2 * kLargestChunk)
    fail<io::Fault>("its shard's index is inconsistent");
  place.extent = {static_cast<int64_t>(offset), static_cast<int64_t>(offset + size)};
  return place;
}

std::optional<BloscChunk> ZarrArray::open_blocks(const Place& place) const {
  const auto head = read(place, Extent{0, kHeadBytes});
  if (!head) return std::nullopt;
  return BloscChunk(head->view(), chunk_bytes_, [this, place](Extent extent) {
    const auto bytes = read(place, extent);
    if (!bytes || bytes->size() != extent.size()) fail<io::Fault>("it is truncated");
    return *bytes;
  });
}

std::vector<Extent> ZarrArray::extents_of(const Need& need) const {
  const Block block{{}, need.origin, layout_.strides};
  int64_t length = 1;
  for (size_t axis = 0; axis < need.extent.size(); ++axis)
    length += (need.extent[axis] - 1) * layout_.strides[axis];
  std::vector<Extent> extents;
  for (const auto& corner : need.corners) {
    const int64_t first = block.offset(corner);
    extents.push_back({first * type.width, (first + length) * type.width});
  }
  return extents;
}

// Whether it pays to fetch only some blocks.
bool ZarrArray::in_blocks(const std::vector<Extent>& extents) const {
  int64_t needed = 0;
  for (const auto& extent : extents) needed += extent.size();
  return layout_.codecs == std::vector{Codec::blosc} && !layout_.big_endian &&
         chunk_bytes_ > 1 << 18 && needed < chunk_bytes_ / 4 * 3;
}

std::optional<io::Bytes> ZarrArray::decode(const Need& need) const try {
  const auto place = place_of(need.origin);
  if (!place) return std::nullopt;
  const auto extents = extents_of(need);
  if (in_blocks(extents)) {
    const auto blocks = open_blocks(*place);
    return blocks ? std::optional(blocks->decode(extents)) : std::nullopt;
  }
  const auto stored = read(*place);
  if (!stored) return std::nullopt;
  auto bytes = decode_chunk(*stored, layout_.codecs, chunk_bytes_, type.width);
  for (size_t i = 0; layout_.big_endian && i < bytes.size(); i += type.width) {
    std::reverse(bytes.data() + i, bytes.data() + i + type.width);
  }
  return bytes;
} catch (const io::Fault& error) {
  fail("Cannot read the chunk {} of {}: {}.", key_of(need.origin), file, error.what());
}

Block ZarrArray::fetch(const Need& need) const {
  const auto bytes = decode(need);
  if (!bytes) {
    fail<MissingChunk>(
        "The chunk {} of {} is missing. Copy the store again, or choose times that it holds. If "
        "the "
        "chunk was left out for holding only the fill value, write it with write_empty_chunks.",
        key_of(need.origin), file);
  }
  return {*bytes, need.origin, layout_.strides};
}

std::optional<int64_t> ZarrArray::stored_bytes(const Need& need) const try {
  const auto place = place_of(need.origin);
  if (!place) return std::nullopt;
  if (layout_.codecs != std::vector{Codec::blosc})
    return place->extent ? place->extent->size() : chunk_bytes_;
  const auto blocks = open_blocks(*place);
  if (!blocks) return std::nullopt;
  auto extents = extents_of(need);
  if (!in_blocks(extents)) extents = {{0, chunk_bytes_}};
  int64_t total = kHeadBytes;
  for (const auto& extent : blocks->stored(extents)) total += extent.size();
  return total;
} catch (const io::Fault&) {
  return std::nullopt;  // Reading the chunk will say what is wrong with it.
}

std::vector<double> ZarrArray::values() const {
  const int64_t count = product_up_to(shape, kLongestCoordinate);
  Index counts;  // Of chunks.
  for (size_t axis = 0; axis < shape.size(); ++axis)
    counts.push_back((shape[axis] + chunk[axis] - 1) / chunk[axis]);
  const auto index_of = [](int64_t flat, const Index& sizes) {
    Index index(sizes.size());
    for (size_t axis = sizes.size(); axis-- > 0; flat /= sizes[axis])
      index[axis] = flat % sizes[axis];
    return index;
  };
  std::vector<double> all(count, layout_.fill);
  const Block whole{{}, Index(shape.size(), 0), row_major_strides(shape)};
  in_parallel(product_up_to(counts, kLongestCoordinate), std::max(connections, 1),
              [&](int64_t number) {
                Index origin = index_of(number, counts);
                Index sizes = chunk;
                for (size_t axis = 0; axis < shape.size(); ++axis) {
                  origin[axis] *= chunk[axis];
                  sizes[axis] = std::min(chunk[axis], shape[axis] - origin[axis]);
                }
                const Need need{origin, {origin}, chunk};
                const int64_t held = product_up_to(sizes, kLongestCoordinate);
                // Zarr leaves out a chunk that equals its fill value, such as a first time of 0.
                if (number == 0 && held == 1 && !decode(need)) return;
                const Block block = fetch(need);
                with_type(type, [&]<typename Stored>(Stored) {
                  for (int64_t i = 0; i < held; ++i) {
                    Index index = index_of(i, sizes);
                    for (size_t axis = 0; axis < index.size(); ++axis) index[axis] += origin[axis];
                    all[whole.offset(index)] =
                        reinterpret_cast<const Stored*>(block.bytes.data())[block.offset(index)];
                  }
                });
              });
  return all;
}

}  // namespace australis::formats
