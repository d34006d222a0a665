#include "ops/cpu/instructions.h"

#include <fmt/ranges.h>
#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "australis/core/error.h"
#include "ops/cpu/amx.h"

namespace australis::ops::cpu {
namespace {

constexpr auto kVariable = "AUSTRALIS_MAX_ISA";
constexpr std::array<std::string_view, 7> kNames{
    "baseline", "avx2", "avx2_vnni", "avx512", "avx512_vnni", "avx512_bf16", "amx"};
constexpr std::array<int64_t, 7> kTargets{HWY_SSE2,    HWY_AVX2,      HWY_AVX2,     HWY_AVX3,
                                          HWY_AVX3_DL, HWY_AVX3_ZEN4, HWY_AVX3_ZEN4};

// From before any were disabled.
int64_t supported_targets() {
  static const int64_t targets = hwy::SupportedTargets();
  return targets;
}

InstructionSet restrict_highway(InstructionSet set) {
  // Highway gives wider targets lower bits.
  hwy::DisableTargets(supported_targets() & (kTargets.at(static_cast<size_t>(set)) - 1));
  return set;
}

InstructionSet& current() {
  static InstructionSet set = [] {
    const char* cap = std::getenv(kVariable);
    return restrict_highway(widest_instruction_set(cap ? cap : ""));
  }();
  return set;
}

}  // namespace

std::string_view to_string(InstructionSet set) { return kNames.at(static_cast<size_t>(set)); }

bool cpu_has(InstructionSet set) {
  if (set == InstructionSet::baseline) return true;
  if (set == InstructionSet::amx) return cpu_has(InstructionSet::avx512_vnni) && has_amx();
#if HWY_ARCH_X86
  if (set == InstructionSet::avx2_vnni && !__builtin_cpu_supports("avxvnni")) return false;
#endif
  return (supported_targets() & kTargets.at(static_cast<size_t>(set))) != 0;
}

InstructionSet widest_instruction_set(std::string_view cap) {
  const auto named = std::ranges::find(kNames, cap.empty() ? kNames.back() : cap);
  if (named == kNames.end()) {
    fail<ConfigError>("{}: expected one of {}, but found '{}'. Correct it, or unset it.", kVariable,
                      fmt::join(kNames, ", "), cap);
  }
  auto index = named - kNames.begin();
  while (!cpu_has(static_cast<InstructionSet>(index))) --index;
  return static_cast<InstructionSet>(index);
}

InstructionSet instruction_set() { return current(); }

void use_instruction_set(InstructionSet set) {
  InstructionSet& in_use = current();
  in_use = restrict_highway(set);
}

}  // namespace australis::ops::cpu
