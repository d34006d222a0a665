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
  const auto halved = [](Format format) { return format == Format::int16 ? Format::fp16 : format; };
  const Format backbone = halved(compute.backbone);
  const bool int8 = instruction_set() == InstructionSet::avx2;
  std::vector<Compute> forms{{at::kCPU, backbone, halved(compute.perceiver), false, int8}};
  // In trained weights, the Perceivers have been the first part to need more than fp16.
  if (backbone != compute.backbone)
    forms.push_back({at::kCPU, backbone, compute.perceiver, false, int8});
  if (int8) forms.push_back({at::kCPU, backbone, compute.perceiver});
  return forms;
}

std::string device_name() { return std::string(to_string(instruction_set())); }

}  // namespace australis::ops::cpu
