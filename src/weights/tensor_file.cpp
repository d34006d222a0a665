#include "australis/weights/tensor_file.h"

#include <algorithm>

#include "weights/formats.h"

namespace australis::weights {
namespace {

TensorFile parse_tensors(const Bytes& bytes) {
  const auto text = bytes.view;
  if (text.starts_with("PK\3\4")) return verified(parse_torch_archive(bytes));
  if (text.size() > 8 && text[8] == '{') return verified(parse_safetensors(bytes));
  if (text.starts_with("version https://git-lfs")) {
    fail("expected weights, but found a Git LFS pointer. Run `git lfs pull`.");
  }
  if (text.starts_with('\x80')) {
    fail(
        "expected weights, but found a bare pickle, as PyTorch wrote before version 1.6. Save it "
        "again with a newer one.");
  }
  fail("expected a torch.save archive or a safetensors file, but found {}.",
       text.empty() ? "an empty file" : "neither");
}

}  // namespace

const TypeNames& names_of(at::ScalarType type) {
  const auto found = std::ranges::find(kTypeNames, type, &TypeNames::type);
  if (found == kTypeNames.end()) fail("Cannot store values of type {}.", c10::toString(type));
  return *found;
}

at::ScalarType type_named(std::string_view TypeNames::* format, std::string_view name) {
  const auto found = std::ranges::find(kTypeNames, name, format);
  if (found == kTypeNames.end()) {
    fail("expected floats of 16 bits or more, integers or booleans, but found the type '{}'.",
         name);
  }
  return found->type;
}

TensorFile read_tensors(const std::filesystem::path& path) {
  return parse_file(path, parse_tensors);
}

}  // namespace australis::weights
