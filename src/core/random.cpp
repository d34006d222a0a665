#include "australis/core/random.h"

#include <ATen/CPUGeneratorImpl.h>

#include <array>
#include <random>
#include <vector>

namespace australis {

at::Generator keyed_generator(uint64_t seed, std::string_view purpose, uint64_t index) {
  // The standard fixes seed_seq's algorithm, so every platform mixes a key alike.
  std::vector<uint64_t> key{seed, seed >> 32, index, index >> 32};
  key.insert(key.end(), purpose.begin(), purpose.end());
  std::array<uint32_t, 1> mixed{};
  std::seed_seq(key.begin(), key.end()).generate(mixed.begin(), mixed.end());
  return at::detail::createCPUGenerator(mixed[0]);
}

}  // namespace australis
