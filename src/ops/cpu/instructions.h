#pragma once

#include <string_view>

namespace australis::ops::cpu {

/// From the narrowest to the widest.
enum class InstructionSet { baseline, avx2, avx2_vnni, avx512, avx512_vnni, avx512_bf16, amx };

std::string_view to_string(InstructionSet set);

bool cpu_has(InstructionSet set);

/// The CPU's widest set, up to the one that `cap` names. An empty cap is none.
InstructionSet widest_instruction_set(std::string_view cap = {});

/// The set in use: at first the widest that AUSTRALIS_MAX_ISA allows.
InstructionSet instruction_set();

/// For tests. Layers must be packed again afterwards. On a CPU with only avx512_bf16, `amx` runs
/// the same calls on AVX-512.
void use_instruction_set(InstructionSet set);

}  // namespace australis::ops::cpu
