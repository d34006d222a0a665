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

std::vector<Compute> leaner_for_training(const Compute& compute) {
  if (instruction_set() == InstructionSet::baseline) return {};  // It cannot convert fp16.
  // The products stay in int16, but what passes between them, and is kept, takes half the room.
  auto halves = compute;
  for (Format* format : {&halves.backbone, &halves.perceiver}) {
    if (*format == Format::int16) *format = Format::fp16;
  }
  if (instruction_set() != InstructionSet::avx2) return {halves};
  auto bytes = halves;
  bytes.int8_gradients = true;
  return {bytes, halves};
}

std::string device_name() { return std::string(to_string(instruction_set())); }

}  // namespace australis::ops::cpu
