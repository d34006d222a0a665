// Offsets are those of PKWARE's APPNOTE, section 4.3.
#include "weights/zip_index.h"

#include <algorithm>

#include "weights/bytes.h"

namespace australis::weights {
namespace {

template <typename Number>
Number field(std::string_view record, uint64_t offset) {
  return Cursor(record, offset).read<Number>();
}

std::string_view record_at(std::string_view archive, uint64_t offset, std::string_view signature) {
  const auto record = Cursor(archive, offset).rest();
  if (!record.starts_with(signature)) fail("its zip directory is damaged. Fetch it again.");
  return record;
}

struct Directory {
  uint64_t entries;
  uint64_t offset;
};

Directory find_directory(std::string_view archive) {
  constexpr size_t kEndSize = 22;
  constexpr size_t kLongestEnd = kEndSize + UINT16_MAX;
  constexpr size_t kLocatorSize = 20;
  const size_t tail = archive.size() - std::min(archive.size(), kLongestEnd);
  const size_t found = archive.substr(tail).rfind("PK\5\6");
  if (found == std::string_view::npos || tail + found + kEndSize > archive.size()) {
    fail("its zip directory is missing. The file is cut short: fetch it again.");
  }
  const size_t end = tail + found;
  if (end < kLocatorSize || archive.substr(end - kLocatorSize, 4) != "PK\6\7") {
    return {field<uint16_t>(archive, end + 10), field<uint32_t>(archive, end + 16)};
  }
  const auto end64 = record_at(archive, field<uint64_t>(archive, end - kLocatorSize + 8), "PK\6\6");
  return {field<uint64_t>(end64, 32), field<uint64_t>(end64, 48)};
}

// Holds, in order, each value that overflowed its 32-bit field.
std::string_view zip64_values(std::string_view extras) {
  for (Cursor cursor(extras); cursor.rest().size() >= 4;) {
    const auto tag = cursor.read<uint16_t>();
    const auto values = cursor.take(cursor.read<uint16_t>());
    if (tag == 1) return values;
  }
  return {};
}

}  // namespace

std::map<std::string_view, std::string_view> index_zip(std::string_view archive) {
  std::map<std::string_view, std::string_view> entries;
  auto [count, offset] = find_directory(archive);
  uint64_t unclaimed = archive.size();
  for (; count > 0; --count) {
    const auto header = record_at(archive, offset, "PK\1\2");
    Cursor cursor(header, 46);
    const auto name = cursor.take(field<uint16_t>(header, 28));
    Cursor wide(zip64_values(cursor.take(field<uint16_t>(header, 30))));
    cursor.take(field<uint16_t>(header, 32));
    offset = archive.size() - cursor.rest().size();
    if (field<uint16_t>(header, 10) != 0) {
      fail("it is a compressed zip, which torch.save never writes. Unpack the checkpoint from it.");
    }

    const auto widened = [&](uint64_t position) -> uint64_t {
      const auto value = field<uint32_t>(header, position);
      return value == UINT32_MAX ? wide.read<uint64_t>() : value;
    };
    widened(24);  // The size before compression.
    const uint64_t size = widened(20);
    const auto local = record_at(archive, widened(42), "PK\3\4");
    const auto contents =
        Cursor(local, 30 + field<uint16_t>(local, 26) + field<uint16_t>(local, 28)).take(size);
    if (size > unclaimed) fail("its zip entries overlap. It is damaged.");
    unclaimed -= size;
    entries[name.substr(name.find('/') + 1)] = contents;
  }
  return entries;
}

}  // namespace australis::weights
