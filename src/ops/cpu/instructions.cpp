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
constexpr std::array<std::string_view, 6> kNames{"baseline",    "avx2",        "avx512",
                                                 "avx512_vnni", "avx512_bf16", "amx"};
constexpr std::array<int64_t, 6> kTargets{HWY_SSE2,    HWY_AVX2,      HWY_AVX3,
                                          HWY_AVX3_DL, HWY_AVX3_ZEN4, HWY_AVX3_ZEN4};

InstructionSet detect() {
  const int64_t supported = hwy::SupportedTargets();
  if ((supported & HWY_AVX3_DL) && has_amx()) return InstructionSet::amx;
  using enum InstructionSet;
  for (const auto set : {avx512_bf16, avx512_vnni, avx512, avx2}) {
    if (supported & kTargets.at(static_cast<size_t>(set))) return set;
  }
  return baseline;
}

InstructionSet restrict_highway(InstructionSet set) {
  // Highway gives wider targets lower bits.
  hwy::DisableTargets(kTargets.at(static_cast<size_t>(set)) - 1);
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

InstructionSet widest_instruction_set(std::string_view cap) {
  static const InstructionSet widest = detect();
  if (cap.empty()) return widest;
  const auto named = std::ranges::find(kNames, cap);
  if (named == kNames.end()) {
    fail<ConfigError>("{}: expected one of {}, but found '{}'. Correct it, or unset it.", kVariable,
                      fmt::join(kNames, ", "), cap);
  }
  return std::min(widest, static_cast<InstructionSet>(named - kNames.begin()));
}

InstructionSet instruction_set() { return current(); }

void use_instruction_set(InstructionSet set) {
  InstructionSet& in_use = current();
  in_use = restrict_highway(set);
}

}  // namespace australis::ops::cpu
