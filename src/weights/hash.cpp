#include "australis/weights/hash.h"

#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <array>
#include <vector>

#include "australis/core/threads.h"
#include "weights/formats.h"

namespace australis::weights {

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string sha256_of_file(const std::filesystem::path& path) {
  return sha256(map_file(path).view);
}

std::string fingerprint(const Tensors& tensors) {
  const std::vector<std::pair<std::string, at::Tensor>> entries(tensors.begin(), tensors.end());
  std::vector<std::string> lines(entries.size());
  on_all_cores(std::ssize(entries), [&](int64_t index) {
    const auto& [name, tensor] = entries[index];
    lines[index] = fmt::format("{} {} {} {}\n", name, names_of(tensor.scalar_type()).safetensors,
                               fmt::join(tensor.sizes(), ","),
                               sha256(bytes_of(tensor.detach().cpu().contiguous())));
  });
  return sha256(fmt::format("{}", fmt::join(lines, "")));
}

}  // namespace australis::weights
