#pragma once

#include <map>
#include <string_view>

#include "formats/array.h"

namespace australis::formats {

inline constexpr int64_t kLargestMetadata = int64_t{32} << 20;

enum class Codec { blosc, zlib, gzip, zstd, shuffle, crc32c };

/// An array of Zarr version 2 or 3.
struct ZarrLayout {
  std::vector<std::string> dimensions;
  Index shape;
  Index chunk;
  Index strides;  ///< Within a chunk, in values.
  ValueType type{'f', 4};
  bool big_endian = false;
  std::vector<Codec> codecs;  ///< In the order of encoding.
  double fill = 0;            ///< What a chunk that was left out holds.
  nlohmann::json attributes = nlohmann::json::object();

  Index shard;  ///< Empty, or the shape of the files that hold several chunks and their index.
  bool index_first = false;
  bool index_checksum = false;

  std::string key_prefix;
  std::string key_separator;
  std::string refusal;  ///< Why its values cannot be read, if so.
};

/// Throws for what is not a JSON object, and for one that is over kLargestMetadata or 32 levels
/// deep.
nlohmann::json parse_zarr_json(std::string_view text);

/// From `.zarray` and `.zattrs`, or from `zarr.json`. They throw for malformed metadata.
ZarrLayout zarr_2_layout(const nlohmann::json& array, const nlohmann::json& attributes);
ZarrLayout zarr_3_layout(const nlohmann::json& array);

/// Undoes the codecs. Throws unless that gives exactly `size` bytes, and never makes more.
io::Bytes decode_chunk(io::Bytes stored, std::span<const Codec> codecs, int64_t size, int width);

}  // namespace australis::formats
