#include "fuzz.h"
#include "weights/formats.h"

void australis::fuzz(std::string_view input) {
  // The copy reads every value that a tensor claims to have.
  for (const auto& [name, tensor] : weights::parse_torch_archive({input}).tensors) tensor.clone();
}
