#include "australis/config/built_in.h"

#include <fmt/ranges.h>

#include <vector>

#include "australis/core/error.h"

namespace australis::config {

std::span<const BuiltIn> built_in_configs() {
  static constexpr BuiltIn kConfigs[] = {
#include "built_in_configs.inc"
  };
  return kConfigs;
}

const BuiltIn& built_in_config(std::string_view name) {
  std::vector<std::string_view> names;
  for (const auto& config : built_in_configs()) {
    if (config.name == name) return config;
    names.push_back(config.name);
  }
  fail<ConfigError>("No built-in configuration is named '{}'. There are: {}.", name,
                    fmt::join(names, ", "));
}

}  // namespace australis::config
