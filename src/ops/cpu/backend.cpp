#include "ops/backends.h"
#include "ops/cpu/fused.h"
#include "ops/cpu/instructions.h"

namespace australis::ops::cpu {

const Kernels& kernels() {
  static const FusedKernels fused = [] {
    instruction_set();  // Applies the user's cap before any kernel runs.
    return FusedKernels();
  }();
  return fused;
}

Compute compute(std::optional<Format> precision) {
  const bool has_bf16 = instruction_set() >= InstructionSet::avx512_bf16;
  const auto format = precision.value_or(has_bf16 ? Format::bf16 : Format::int16);
  return {at::kCPU, format, format == Format::bf16 ? Format::int16 : format};
}

std::string device_name() { return std::string(to_string(instruction_set())); }

}  // namespace australis::ops::cpu
