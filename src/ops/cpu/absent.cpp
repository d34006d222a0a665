// Stands in for the CPU back end in a build without it: correct, but several times slower.
#include "ops/backends.h"

namespace australis::ops::cpu {

const Kernels& kernels() {
  static const Kernels plain;
  return plain;
}

Compute compute(std::optional<Format> precision) {
  const auto format = precision.value_or(Format::fp32);
  return {at::kCPU, format, format == Format::bf16 ? Format::fp32 : format};
}

std::vector<Compute> leaner_for_training(const Compute& /*compute*/) { return {}; }

std::string device_name() { return "plain"; }

}  // namespace australis::ops::cpu
