#pragma once

#include <string>
#include <utility>
#include <vector>

namespace australis::select {

enum class Rule { entropy_density, entropy, least_confidence, margin, core_set, quire, random };

/// Every rule, with its name in configurations and outputs.
const std::vector<std::pair<std::string, Rule>>& named_rules();

std::string to_string(Rule rule);

/// Whether the rule reads a pool's `probabilities` or `spread`, which may be dear to compute.
bool needs_uncertainty(Rule rule);

}  // namespace australis::select
