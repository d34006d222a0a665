// A 64-bit length, a JSON header of that length, then the values with no gap between tensors.
#include <algorithm>
#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>
#include <vector>

#include "australis/io/files.h"
#include "weights/formats.h"

namespace australis::weights {
namespace {

using nlohmann::json;

constexpr uint64_t kMaxHeaderBytes = 4 << 20;  // The largest Aurora needs about 0.1 MiB.
constexpr auto kMetadata = "__metadata__";

json parse_header(Cursor& cursor) {
  const auto size = cursor.read<uint64_t>();
  if (size > kMaxHeaderBytes) {
    fail("its header declares {} bytes, but the limit is {}.", size, kMaxHeaderBytes);
  }
  // The parser does not recurse, so the limit on size also makes any nesting harmless.
  return json::parse(cursor.take(size));
}

int64_t whole_number(const json& value) {
  if (!value.is_number_integer()) fail("its header has {} for a whole number.", value.type_name());
  return value.get<int64_t>();
}

TensorFile parse_valid_json(const Bytes& bytes) {
  Cursor cursor(bytes.view);
  const auto header = parse_header(cursor);
  const auto values = cursor.rest();
  TensorFile file;
  uint64_t unclaimed = values.size();
  for (const auto& [name, entry] : header.get_ref<const json::object_t&>()) {
    if (name == kMetadata) {
      if (!entry.is_null()) entry.get_to(file.metadata);
      continue;
    }
    const auto type = type_named(&TypeNames::safetensors, entry.at("dtype").get<std::string>());
    std::vector<int64_t> shape;
    for (const auto& length : entry.at("shape")) shape.push_back(whole_number(length));
    const uint64_t begin = whole_number(entry.at("data_offsets").at(0));
    const uint64_t end = whole_number(entry.at("data_offsets").at(1));
    const auto part = Cursor(values, begin).take(end - begin);
    const uint64_t size = checked_size(name, shape, values.size()) * at::elementSize(type);
    if (size != part.size()) fail("'{}' needs {} bytes, but has {}.", name, size, part.size());
    if (size > unclaimed) fail("its tensors overlap. It is damaged.");
    unclaimed -= size;
    file.tensors[name] = flat_tensor(bytes, part, type).view(shape).detach();
  }
  return file;
}

}  // namespace

TensorFile parse_safetensors(const Bytes& bytes) {
  try {
    return parse_valid_json(bytes);
  } catch (const json::exception& error) {
    fail("its safetensors header is damaged: {}", error.what());
  }
}

void write_safetensors(const std::filesystem::path& path, const TensorFile& file) {
  // The widest types go first, which keeps every tensor aligned for mapping.
  std::vector<std::pair<std::string, at::Tensor>> tensors(file.tensors.begin(), file.tensors.end());
  std::ranges::stable_sort(tensors, std::greater(),
                           [](const auto& entry) { return entry.second.element_size(); });
  auto header = json::object();
  if (!file.metadata.empty()) header[kMetadata] = with_checksum(file.tensors, file.metadata);
  uint64_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    header[name] = {{"dtype", names_of(tensor.scalar_type()).safetensors},
                    {"shape", tensor.sizes().vec()},
                    {"data_offsets", {offset, offset + tensor.nbytes()}}};
    offset += tensor.nbytes();
  }
  auto text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');

  io::write_atomically(path, [&](const std::filesystem::path& temporary) {
    std::ofstream stream(temporary, std::ios::binary);
    const uint64_t size = text.size();
    stream.write(reinterpret_cast<const char*>(&size), sizeof size) << text;
    for (const auto& [name, tensor] : tensors) stream << bytes_of(tensor.cpu().contiguous());
    stream.close();
    if (!stream) fail("Cannot write {}: {}.", path.string(), std::strerror(errno));
  });
}

}  // namespace australis::weights
