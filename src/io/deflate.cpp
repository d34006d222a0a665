#include "australis/io/deflate.h"

#include <libdeflate.h>

#include <algorithm>
#include <bit>
#include <bitset>
#include <cstring>

#include "australis/io/fault.h"

namespace australis::io {
namespace {

static_assert(std::endian::native == std::endian::little);

// Whether a sample holds nearly every byte value, as the low bytes of computed floats do.
bool is_noise(ByteView plane) {
  constexpr size_t kSample = 2048;
  std::bitset<256> seen;
  const size_t step = std::max<size_t>(plane.size() / kSample, 1);
  for (size_t i = 0; i < plane.size(); i += step) seen.set(plane[i]);
  return seen.count() > 250;
}

template <typename Word>
void interleave(const uint8_t* planes, size_t count, Word* words) {
#pragma omp simd
  for (size_t i = 0; i < count; ++i) {
    Word word = 0;
    for (size_t b = 0; b < sizeof(Word); ++b) word |= Word{planes[b * count + i]} << (8 * b);
    words[i] = word;
  }
}

auto make_inflater() {
  return std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)>(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
}

}  // namespace

Bytes shuffle_and_deflate(std::span<const float> values) {
  const size_t count = values.size();
  const Bytes planes(4 * count);
  for (size_t b = 0; b < 4; ++b) {
    uint8_t* plane = planes.data() + b * count;
#pragma omp simd
    for (size_t i = 0; i < count; ++i) plane[i] = std::bit_cast<uint32_t>(values[i]) >> (8 * b);
  }

  // Searching noise for matches is most of deflate's time and gains nothing, so the zlib stream
  // (RFC 1950) is put together here, with the noisy planes in stored blocks (RFC 1951, 3.2.4).
  size_t noisy = 0;
  while (noisy < 2 * count && is_noise(planes.view().subspan(noisy, count))) noisy += count;
  const auto rest = planes.view().subspan(noisy);

  constexpr size_t kStoredBlock = 0xffff;
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(1), libdeflate_free_compressor);
  const size_t room = libdeflate_deflate_compress_bound(compressor.get(), rest.size());
  Bytes stream(2 + noisy + 5 * (noisy / kStoredBlock + 1) + room + 4);
  uint8_t* end = stream.data();
  const auto put = [&](std::initializer_list<size_t> bytes) {
    for (const size_t byte : bytes) *end++ = byte;
  };
  put({0x78, 0x01});
  for (size_t first = 0; first < noisy; first += kStoredBlock) {
    const size_t size = std::min(kStoredBlock, noisy - first);
    put({0, size, size >> 8, ~size, ~size >> 8});
    end = std::copy_n(planes.data() + first, size, end);
  }
  end += libdeflate_deflate_compress(compressor.get(), rest.data(), rest.size(), end, room);
  const size_t sum = libdeflate_adler32(1, planes.data(), planes.size());
  put({sum >> 24, sum >> 16, sum >> 8, sum});
  stream.shrink(end - stream.data());
  return stream;
}

Bytes inflate(ByteView stream, size_t size, Wrapper wrapper) {
  const auto inflater = make_inflater();
  const auto decompress =
      wrapper == Wrapper::zlib ? libdeflate_zlib_decompress : libdeflate_gzip_decompress;
  Bytes bytes(size);
  if (decompress(inflater.get(), stream.data(), stream.size(), bytes.data(), size, nullptr) !=
      LIBDEFLATE_SUCCESS) {
    fail<Fault>("it does not inflate to the {} bytes declared", size);
  }
  return bytes;
}

std::string gunzip(std::string_view file, size_t limit) {
  constexpr size_t kUsualRatio = 8;
  const auto inflater = make_inflater();
  std::string text;
  // A truncated file does not end in its size, so the room grows until each member fits.
  Bytes room(std::min(kUsualRatio * file.size(), limit));
  while (!file.empty()) {
    size_t read = 0;
    size_t written = 0;
    const size_t left = limit - text.size();
    const auto result =
        libdeflate_gzip_decompress_ex(inflater.get(), file.data(), file.size(), room.data(),
                                      std::min(room.size(), left), &read, &written);
    if (result == LIBDEFLATE_SUCCESS) {
      text.append(reinterpret_cast<const char*>(room.data()), written);
      file.remove_prefix(read);
    } else if (result != LIBDEFLATE_INSUFFICIENT_SPACE) {
      fail<Fault>("it is truncated or damaged");
    } else if (room.size() < left) {
      room = Bytes(std::min(4 * room.size(), left));
    } else {
      fail<Fault>("it holds more than the limit of {} bytes", limit);
    }
  }
  return text;
}

Bytes unshuffle(ByteView planes, size_t width) {
  Bytes bytes(planes.size());
  const size_t count = planes.size() / width;
  if (width == 2) {
    interleave(planes.data(), count, reinterpret_cast<uint16_t*>(bytes.data()));
  } else if (width == 4) {
    interleave(planes.data(), count, reinterpret_cast<uint32_t*>(bytes.data()));
  } else if (width == 8) {
    interleave(planes.data(), count, reinterpret_cast<uint64_t*>(bytes.data()));
  } else {
    std::ranges::copy(planes, bytes.data());
  }
  return bytes;
}

}  // namespace australis::io
