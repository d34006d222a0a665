#include "australis/core/digest.h"

#include <ATen/Parallel.h>
#include <fmt/format.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace australis {

Digest digest(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string to_hex(Digest value) { return fmt::format("{:016x}", value); }

std::vector<Digest> digests(at::TensorList tensors) {
  std::vector<Digest> result(tensors.size());
  at::parallel_for(0, std::ssize(result), 1, [&](int64_t begin, int64_t end) {
    for (auto i = begin; i < end; ++i) {
      const auto dense = tensors[i].detach().cpu().contiguous();
      result[i] = digest({static_cast<const char*>(dense.const_data_ptr()), dense.nbytes()});
    }
  });
  return result;
}

}  // namespace australis
