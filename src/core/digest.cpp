#include "australis/core/digest.h"

#include <ATen/Parallel.h>

#include <functional>

namespace australis {

Digest digest(std::string_view bytes) { return std::hash<std::string_view>()(bytes); }

std::vector<Digest> digests(at::TensorList tensors) {
  std::vector<Digest> result(tensors.size());
  at::parallel_for(0, std::ssize(result), 1, [&](int64_t begin, int64_t end) {
    for (auto i = begin; i < end; ++i) {
      const auto dense = tensors[i].detach().contiguous();
      result[i] = digest({static_cast<const char*>(dense.const_data_ptr()), dense.nbytes()});
    }
  });
  return result;
}

}  // namespace australis
