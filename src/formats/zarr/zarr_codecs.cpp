#include <zstd.h>

#include <array>
#include <ranges>

#include "australis/io/deflate.h"
#include "formats/zarr/blosc_chunk.h"
#include "formats/zarr/zarr_metadata.h"

namespace australis::formats {
namespace {

uint32_t crc32c(io::ByteView bytes) {
  static constexpr auto kTable = [] {
    std::array<uint32_t, 256> table{};
    for (uint32_t byte = 0; byte < table.size(); ++byte) {
      table[byte] = byte;
      for (int bit = 0; bit < 8; ++bit)
        table[byte] = table[byte] >> 1 ^ (table[byte] & 1) * 0x82f63b78;
    }
    return table;
  }();
  uint32_t sum = ~0U;
  for (const uint8_t byte : bytes) sum = sum >> 8 ^ kTable[(sum ^ byte) & 0xff];
  return ~sum;
}

io::Bytes without_checksum(io::Bytes bytes) {
  const auto all = bytes.view();
  if (all.size() < 4 || crc32c(all.first(all.size() - 4)) != io::little_endian(all.last(4)))
    fail<io::Fault>("its checksum is wrong");
  bytes.shrink(all.size() - 4);
  return bytes;
}

io::Bytes decode_zstd(io::ByteView stream, size_t size) {
  io::Bytes bytes(size);
  if (ZSTD_decompress(bytes.data(), size, stream.data(), stream.size()) != size) {
    fail<io::Fault>("it does not decompress to the {} bytes declared", size);
  }
  return bytes;
}

}  // namespace

io::Bytes decode_chunk(io::Bytes stored, std::span<const Codec> codecs, int64_t size, int width) {
  for (const Codec codec : codecs | std::views::reverse) {
    switch (codec) {
      case Codec::blosc:
        stored = decode_blosc(stored.view(), size);
        break;
      case Codec::zlib:
        stored = io::inflate(stored.view(), size, io::Wrapper::zlib);
        break;
      case Codec::gzip:
        stored = io::inflate(stored.view(), size, io::Wrapper::gzip);
        break;
      case Codec::zstd:
        stored = decode_zstd(stored.view(), size);
        break;
      case Codec::shuffle:
        stored = io::unshuffle(stored.view(), width);
        break;
      case Codec::crc32c:
        stored = without_checksum(stored);
        break;
    }
  }
  if (stored.size() != size)
    fail<io::Fault>("it has {} bytes where {} are expected", stored.size(), size);
  return stored;
}

}  // namespace australis::formats
