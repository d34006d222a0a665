#include <fmt/ranges.h>

#include "australis/core/digest.h"
#include "weights/formats.h"

namespace australis::weights {
namespace {

constexpr const char* kChecksumKey = "australis_checksum";

std::string checksum_of(const Tensors& tensors, const Metadata& metadata) {
  std::string text;
  for (const auto& [key, value] : metadata) text += fmt::format("{}={}\n", key, value);
  std::vector<at::Tensor> values;
  for (const auto& [name, tensor] : tensors) {
    text += fmt::format("{} {}\n", name, fmt::join(tensor.sizes(), ","));
    values.push_back(tensor);
  }
  for (const auto one : digests(values)) text += to_hex(one);
  return to_hex(digest(text));
}

}  // namespace

Metadata with_checksum(const Tensors& tensors, Metadata metadata) {
  metadata.erase(kChecksumKey);
  if (!metadata.empty()) metadata.emplace(kChecksumKey, checksum_of(tensors, metadata));
  return metadata;
}

TensorFile verified(TensorFile file) {
  const auto stated = file.metadata.extract(kChecksumKey);
  if (stated && stated.mapped() != checksum_of(file.tensors, file.metadata)) {
    fail(
        "it is damaged, or was changed after Australis wrote it: its checksum is wrong. Restore it "
        "from a copy. If you changed it yourself, drop `{}` from its metadata.",
        kChecksumKey);
  }
  return file;
}

}  // namespace australis::weights
