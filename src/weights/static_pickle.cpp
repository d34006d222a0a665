#include "australis/weights/static_pickle.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <numeric>

#include "weights/formats.h"
#include "weights/pickle.h"

namespace australis::weights {
namespace {

using Kind = PickleNode::Kind;

constexpr size_t kMaxArrays = 200;

struct Array {
  std::string_view values;
  const PickleNode* type;
  std::vector<int64_t> shape;
  bool column_major;
};

// NumPy uses the first form from protocol 5 on, where the array is contiguous.
Array describe(std::string_view name, const PickleNode& call) {
  if (call.kind == Kind::call && call.text == "_frombuffer") {
    return {call[0].text, &call[1], call[2].integers(), call[3].text == "F"};
  }
  if (call.kind != Kind::call || call.state == nullptr) fail("'{}' is not a NumPy array.", name);
  const auto& state = *call.state;
  return {state[4].text, &state[2], state[1].integers(), state[3].integer() != 0};
}

at::Tensor to_tensor(const Bytes& bytes, std::string_view name, Array array) {
  const auto code = (*array.type)[0].text;
  const auto* state = array.type->state;
  if ((code != "f4" && code != "f8") || state == nullptr || (*state)[1].text != "<") {
    fail("expected little-endian float32 or float64 in '{}', but found another type.", name);
  }
  const auto values = flat_tensor(bytes, array.values, code == "f4" ? at::kFloat : at::kDouble);
  if (checked_size(name, array.shape, values.numel()) != values.numel()) {
    fail("'{}' holds more values than its shape. It is damaged.", name);
  }
  if (!array.column_major) return values.view(array.shape);
  std::ranges::reverse(array.shape);
  std::vector<int64_t> axes(array.shape.size());
  std::iota(axes.rbegin(), axes.rend(), 0);
  return values.view(array.shape).permute(axes);
}

}  // namespace

Tensors parse_static_pickle(const Bytes& bytes) {
  static const std::vector<std::string> allowed{"numpy.dtype",
                                                "numpy.ndarray",
                                                "numpy.core.numeric._frombuffer",
                                                "numpy._core.numeric._frombuffer",
                                                "numpy.core.multiarray._reconstruct",
                                                "numpy._core.multiarray._reconstruct"};
  const Pickle pickle(bytes.view, allowed);
  const auto& root = pickle.root();
  if (root.kind != Kind::dictionary || root.items.size() > 2 * kMaxArrays) {
    fail("expected a dictionary of at most {} NumPy arrays.", kMaxArrays);
  }
  Tensors tensors;
  uint64_t unclaimed = bytes.view.size();
  for (size_t index = 0; index < root.items.size(); index += 2) {
    const auto name = root[index].text;
    auto array = describe(name, root[index + 1]);
    const uint64_t size = name.size() + array.values.size();
    if (size > unclaimed) fail("'{:.100}' repeats another array. Save a copy of it.", name);
    unclaimed -= size;
    tensors[std::string(name)] = to_tensor(bytes, name, std::move(array));
  }
  return tensors;
}

Tensors read_static_pickle(const std::filesystem::path& path) {
  return parse_file(path, parse_static_pickle);
}

}  // namespace australis::weights
