#include <algorithm>

#include "formats/zarr/blosc_chunk.h"
#include "fuzz.h"

void australis::fuzz(std::string_view input) {
  constexpr int64_t kDecodedSize = 4096;  // That of the seeds.
  const io::ByteView stored(reinterpret_cast<const uint8_t*>(input.data()), input.size());
  const auto fetch = [&](formats::Extent extent) {
    if (extent.first < 0 || extent.size() < 0) std::abort();
    if (extent.end > std::ssize(stored)) fail("The chunk is cut short.");
    io::Bytes bytes(extent.size());
    std::ranges::copy(stored.subspan(extent.first, extent.size()), bytes.data());
    return bytes;
  };
  const formats::BloscChunk chunk(stored.first(std::min<size_t>(stored.size(), 32)), kDecodedSize,
                                  fetch);
  chunk.decode({{100, 300}, {4000, kDecodedSize}});
  formats::decode_blosc(stored, kDecodedSize);
}
