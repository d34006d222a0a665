#pragma once

#include <mutex>

#include "formats/zarr/blosc_chunk.h"
#include "formats/zarr/zarr_metadata.h"
#include "formats/zarr/zarr_store.h"

namespace australis::formats {

class ZarrArray final : public Array {
 public:
  ZarrArray(std::shared_ptr<const ZarrStore> store, const std::string& array_name,
            ZarrLayout layout);

  Block fetch(const Need& need) const override;
  std::optional<int64_t> stored_bytes(const Need& need) const override;
  std::vector<double> values() const override;

 private:
  /// A file, or the part of a shard that holds one chunk.
  struct Place {
    std::string key;
    std::optional<Extent> extent;
  };

  std::string key_of(const Index& origin) const;
  std::optional<Place> place_of(const Index& origin) const;
  std::optional<io::Bytes> shard_index(const std::string& key, int64_t chunks) const;
  std::optional<io::Bytes> read(const Place& place, std::optional<Extent> part = {}) const;
  std::optional<BloscChunk> open_blocks(const Place& place) const;
  std::vector<Extent> extents_of(const Need& need) const;
  bool in_blocks(const std::vector<Extent>& extents) const;
  /// Nothing if the chunk is absent.
  std::optional<io::Bytes> decode(const Need& need) const;

  std::shared_ptr<const ZarrStore> store_;
  ZarrLayout layout_;
  int64_t chunk_bytes_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, io::Bytes> shard_indices_;
};

}  // namespace australis::formats
