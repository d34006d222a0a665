// torch.save writes a zip: data.pkl describes tensors as views of the storages under data/.
#include <ATen/ATen.h>

#include "weights/formats.h"
#include "weights/pickle.h"
#include "weights/zip_index.h"

namespace australis::weights {
namespace {

using Kind = PickleNode::Kind;

constexpr size_t kMaxNameBytes = 1000;

std::vector<std::string> allowed_globals() {
  std::vector<std::string> names{"collections.OrderedDict", "torch._utils._rebuild_tensor_v2",
                                 "torch._utils._rebuild_parameter"};
  for (const auto& type : kTypeNames) names.push_back(fmt::format("torch.{}", type.torch_storage));
  return names;
}

// Training scripts save the weights under one of these keys, beside the optimiser's state.
const PickleNode& state_dict(const Pickle& pickle) {
  const auto& root = pickle.root();
  if (root.kind != Kind::dictionary) fail("expected a state_dict, but found another object.");
  for (size_t index = 0; index < root.items.size(); index += 2) {
    const auto key = root[index].text;
    if ((key == "state_dict" || key == "model_state_dict" || key == "model") &&
        root[index + 1].kind == Kind::dictionary) {
      return root[index + 1];
    }
  }
  return root;
}

class Archive {
 public:
  explicit Archive(const Bytes& bytes) : bytes_(bytes), entries_(index_zip(bytes.view)) {
    if (entries_.contains("byteorder") && entry("byteorder") != "little") {
      fail("it was saved on a big-endian machine. Convert it to safetensors there.");
    }
  }

  std::string_view entry(std::string_view name) const {
    const auto found = entries_.find(name);
    if (found == entries_.end()) fail("it has no {:.100}, so torch.save did not write it.", name);
    return found->second;
  }

  std::map<std::string, std::string> metadata() const {
    std::map<std::string, std::string> found;
    for (const auto& [name, text] : entries_) {
      if (name.starts_with(kMetadataFolder))
        found.emplace(name.substr(kMetadataFolder.size()), text);
    }
    return found;
  }

  // The call is _rebuild_tensor_v2(("storage", type, key, ...), offset, shape, strides, ...).
  at::Tensor rebuild(std::string_view name, const PickleNode& call) {
    const auto values = storage(call[0][2].text, call[0][1].text);
    const int64_t offset = call[1].integer();
    const auto shape = call[2].integers();
    const auto strides = call[3].integers();
    if (checked_size(name, shape, bytes_.view.size()) == 0) return values.new_empty(shape);

    bool inside = offset >= 0 && strides.size() == shape.size();
    int64_t last = offset;
    for (size_t axis = 0; inside && axis < shape.size(); ++axis) {
      int64_t span = 0;
      inside = strides[axis] >= 0 &&
               !__builtin_mul_overflow(shape[axis] - 1, strides[axis], &span) &&
               !__builtin_add_overflow(last, span, &last);
    }
    if (!inside || last >= values.numel()) fail("'{}' lies outside its data. It is damaged.", name);
    return values.as_strided(shape, strides, offset).detach();
  }

 private:
  at::Tensor storage(std::string_view key, std::string_view type_name) {
    const auto type = type_named(&TypeNames::torch_storage, type_name.substr(0, kMaxNameBytes));
    const auto name = fmt::format("data/{}", key.substr(0, kMaxNameBytes));
    auto& values = storages_[{name, type}];
    if (!values.defined()) values = flat_tensor(bytes_, entry(name), type);
    return values;
  }

  const Bytes& bytes_;
  std::map<std::string_view, std::string_view> entries_;
  std::map<std::pair<std::string, at::ScalarType>, at::Tensor> storages_;
};

}  // namespace

TensorFile parse_torch_archive(const Bytes& bytes) {
  Archive archive(bytes);
  const Pickle pickle(archive.entry("data.pkl"), allowed_globals());
  const auto& entries = state_dict(pickle);
  Tensors tensors;
  for (size_t index = 0; index < entries.items.size(); index += 2) {
    const auto name = entries[index].text;
    const auto& value = entries[index + 1];
    if (value.kind != Kind::call) continue;
    if (name.size() > kMaxNameBytes) fail("a tensor's name is over {} bytes long.", kMaxNameBytes);
    tensors[std::string(name)] =
        archive.rebuild(name, value.text == "_rebuild_parameter" ? value[0] : value);
  }
  if (tensors.empty()) fail("expected a state_dict, but found a dictionary without tensors.");
  return {std::move(tensors), archive.metadata()};
}

}  // namespace australis::weights
