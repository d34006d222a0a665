#include "formats/zarr/zarr_metadata.h"

#include <bit>
#include <cmath>
#include <numeric>

#include "australis/core/text.h"

namespace australis::formats {
namespace {

using Json = nlohmann::json;

Index sizes_of(const Json& list, int64_t least) {
  if (!list.is_array() || list.size() > kMostAxes)
    fail<io::Fault>("a shape is not a list of at most {} sizes", kMostAxes);
  Index sizes;
  for (const auto& size : list) {
    if (!size.is_number_integer() || size < least || size > int64_t{1} << 40)
      fail<io::Fault>("a shape holds the size {}", size.dump());
    sizes.push_back(size);
  }
  return sizes;
}

// `order` lists the axes from the slowest to the fastest.
void set_chunk(ZarrLayout& layout, const Json& sizes, const Index& order) {
  layout.chunk = sizes_of(sizes, 1);
  if (layout.chunk.size() != layout.shape.size())
    fail<io::Fault>("its chunks and its shape differ in rank");
  if (product_up_to(layout.chunk, kLargestChunk) * layout.type.width > kLargestChunk) {
    layout.refusal =
        fmt::format("its chunks are over the limit of {} bytes. Rechunk it", kLargestChunk);
    return;
  }
  layout.strides.resize(order.size());
  int64_t stride = 1;
  for (size_t i = order.size(); i-- > 0;) {
    layout.strides[order[i]] = std::exchange(stride, stride * layout.chunk[order[i]]);
  }
}

Index in_order(size_t rank) {
  Index order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

void set_type(ZarrLayout& layout, const std::string& code, const Json& spelled) {
  if (code == "b1" || lists("i1 i2 i4 i8 u1 u2 u4 u8 f4 f8", code)) {
    layout.type = {code[0] == 'b' ? 'u' : code[0], code[1] - '0'};
  } else {
    layout.refusal = fmt::format("its type, {}, is not read", spelled.dump());
  }
}

void add_codec(ZarrLayout& layout, std::string name) {
  static const std::map<std::string, Codec> known{
      {"blosc", Codec::blosc}, {"zlib", Codec::zlib},       {"gzip", Codec::gzip},
      {"zstd", Codec::zstd},   {"shuffle", Codec::shuffle}, {"crc32c", Codec::crc32c}};
  if (name.starts_with("numcodecs.")) name.erase(0, name.find('.') + 1);
  if (known.contains(name)) {
    layout.codecs.push_back(known.at(name));
  } else if (name != "bitround") {  // That one leaves nothing to undo.
    layout.refusal =
        fmt::format("its codec '{}' is not read. Write it with Blosc, zstd or gzip", name);
  }
}

void add_codec(ZarrLayout& layout, const std::string& name, const Json& settings) {
  add_codec(layout, name);
  if (name.ends_with("shuffle") && settings.value("elementsize", 4) != layout.type.width) {
    layout.refusal = "its shuffle filter does not match its type";
  }
}

double fill_of(const Json& fill) { return fill.is_number() ? fill.get<double>() : NAN; }

// xarray writes a float's fill value in version 3 as the base 64 of a little-endian double.
double from_base64(const std::string& text) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  if (text.size() != 12) return NAN;
  uint64_t bits = 0;
  for (size_t i = 0; i < 10; ++i) bits = bits << 6 | (kDigits.find(text[i]) & 63);
  return std::bit_cast<double>(__builtin_bswap64(bits << 4 | (kDigits.find(text[10]) & 63) >> 2));
}

void set_names(ZarrLayout& layout, const Json& attributes, const Json& names) {
  if (attributes.is_object()) layout.attributes = attributes;
  for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
    const bool named = names.is_array() && axis < names.size() && names[axis].is_string();
    layout.dimensions.push_back(named ? names[axis].get<std::string>()
                                      : fmt::format("unnamed axis {}", axis));
  }
}

ZarrLayout read_version_2(const Json& array, const Json& attributes) {
  ZarrLayout layout;
  layout.shape = sizes_of(array.at("shape"), 0);
  set_names(layout, attributes,
            attributes.is_object() ? attributes.value("_ARRAY_DIMENSIONS", Json()) : Json());
  const auto& type = array.at("dtype");
  const auto code = type.is_string() ? type.get<std::string>() : "";
  set_type(layout, code.empty() ? code : code.substr(1), type);
  layout.big_endian = code.starts_with('>');
  auto order = in_order(layout.shape.size());
  if (array.value("order", "C") == "F") std::ranges::reverse(order);
  set_chunk(layout, array.at("chunks"), order);
  for (const auto& filter : array.value("filters", Json()))
    add_codec(layout, filter.at("id"), filter);
  const auto compressor = array.value("compressor", Json());
  if (!compressor.is_null()) add_codec(layout, compressor.at("id"));
  layout.key_separator = array.value("dimension_separator", ".");
  const auto fill = array.value("fill_value", Json());
  layout.fill = fill.is_null() ? 0 : fill_of(fill);
  // xarray keeps _FillValue here. A zero is only Zarr's default, and a real value of most fields.
  if (layout.fill != 0) layout.attributes["_FillValue"] = layout.fill;
  return layout;
}

Json settings_of(const Json& part) { return part.value("configuration", Json::object()); }

ZarrLayout read_version_3(const Json& array) {
  ZarrLayout layout;
  layout.shape = sizes_of(array.at("shape"), 0);
  set_names(layout, array.value("attributes", Json()), array.value("dimension_names", Json()));
  static const std::map<std::string, std::string> codes{
      {"bool", "b1"},   {"int8", "i1"},    {"int16", "i2"},  {"int32", "i4"},
      {"int64", "i8"},  {"uint8", "u1"},   {"uint16", "u2"}, {"uint32", "u4"},
      {"uint64", "u8"}, {"float32", "f4"}, {"float64", "f8"}};
  const auto& type = array.at("data_type");
  const auto code = type.is_string() ? codes.find(type) : codes.end();
  set_type(layout, code == codes.end() ? "" : code->second, type);
  if (array.at("chunk_grid").at("name") != "regular") layout.refusal = "its chunks are not regular";
  if (!layout.refusal.empty()) return layout;

  auto chunk = settings_of(array.at("chunk_grid")).at("chunk_shape");
  auto codecs = array.at("codecs");
  if (codecs.size() == 1 && codecs.at(0).at("name") == "sharding_indexed") {
    const auto sharding = settings_of(codecs[0]);
    layout.shard = sizes_of(chunk, 1);
    layout.index_first = sharding.value("index_location", "end") == "start";
    layout.index_checksum = sharding.at("index_codecs").size() > 1;
    chunk = sharding.at("chunk_shape");
    codecs = sharding.at("codecs");
  }
  auto order = in_order(layout.shape.size());
  for (const auto& codec : codecs) {
    const std::string name = codec.at("name");
    if (name == "bytes") {
      layout.big_endian = settings_of(codec).value("endian", "little") == "big";
    } else if (name == "transpose") {
      auto moved = sizes_of(settings_of(codec).at("order"), 0);
      if (!std::ranges::is_permutation(moved, order))
        fail<io::Fault>("its transposition is not a permutation");
      for (auto& axis : moved) axis = order[axis];
      order = moved;
    } else {
      add_codec(layout, name, settings_of(codec));
    }
  }
  set_chunk(layout, chunk, order);
  for (size_t axis = 0; axis < layout.shard.size(); ++axis) {
    if (layout.shard.size() != layout.chunk.size() || layout.shard[axis] % layout.chunk[axis] != 0)
      fail<io::Fault>("its chunks do not divide its shards");
  }

  const auto& keys = array.at("chunk_key_encoding");
  layout.key_prefix = keys.at("name") == "v2" ? "" : "c";
  layout.key_separator =
      settings_of(keys).value("separator", layout.key_prefix.empty() ? "." : "/");
  layout.fill = fill_of(array.value("fill_value", Json()));
  const auto masked = layout.attributes.value("_FillValue", Json());
  if (masked.is_string()) layout.attributes["_FillValue"] = from_base64(masked);
  return layout;
}

template <typename Read>
ZarrLayout checked(const Read& read) {
  try {
    auto layout = read();
    if (!is_one_of(layout.key_separator, {"", ".", "/"}))
      fail<io::Fault>("its chunk names have an unknown separator");
    return layout;
  } catch (const Json::exception& error) {
    fail<io::Fault>("{}", error.what());
  }
}

}  // namespace

Json parse_zarr_json(std::string_view text) {
  constexpr int kDeepest = 32;
  if (std::ssize(text) > kLargestMetadata)
    fail<io::Fault>("it is over the limit of {} bytes", kLargestMetadata);
  // Python writes NaN and Infinity bare, which JSON does not allow.
  std::string strict;
  bool quoted = false;
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto rest = text.substr(i);
    if (quoted && rest[0] == '\\' && rest.size() > 1) {
      strict += text[i++];
    } else if (rest[0] == '"') {
      quoted = !quoted;
    } else if (!quoted && (rest.starts_with("NaN") || rest.starts_with("Infinity") ||
                           rest.starts_with("-Infinity"))) {
      strict += "null";
      i += rest.find_first_of("Ny", 1);
      continue;
    } else if (!quoted) {
      depth += int{rest[0] == '[' || rest[0] == '{'} - int{rest[0] == ']' || rest[0] == '}'};
      if (depth > kDeepest) fail<io::Fault>("it nests more than {} levels deep", kDeepest);
    }
    strict += text[i];
  }
  auto json = Json::parse(strict, nullptr, false);
  if (!json.is_object()) fail<io::Fault>("it is not a JSON object, and may be truncated");
  return json;
}

ZarrLayout zarr_2_layout(const Json& array, const Json& attributes) {
  return checked([&] { return read_version_2(array, attributes); });
}

ZarrLayout zarr_3_layout(const Json& array) {
  return checked([&] { return read_version_3(array); });
}

}  // namespace australis::formats
