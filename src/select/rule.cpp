#include "australis/select/rule.h"

#include <algorithm>

namespace australis::select {

const std::vector<std::pair<std::string, Rule>>& named_rules() {
  static const std::vector<std::pair<std::string, Rule>> rules{
      {"entropy-density", Rule::entropy_density},
      {"entropy", Rule::entropy},
      {"least-confidence", Rule::least_confidence},
      {"margin", Rule::margin},
      {"core-set", Rule::core_set},
      {"quire", Rule::quire},
      {"random", Rule::random}};
  return rules;
}

std::string to_string(Rule rule) {
  return std::ranges::find(named_rules(), rule, &std::pair<std::string, Rule>::second)->first;
}

bool needs_uncertainty(Rule rule) {
  return rule != Rule::core_set && rule != Rule::quire && rule != Rule::random;
}

}  // namespace australis::select
