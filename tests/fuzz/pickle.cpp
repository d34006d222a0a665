#include "fuzz.h"
#include "weights/formats.h"

void australis::fuzz(std::string_view input) {
  // The copy reads every value that a tensor claims to have.
  for (const auto& [name, tensor] : weights::parse_static_pickle({input})) tensor.clone();
}
