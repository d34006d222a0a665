#include "australis/core/variables.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "australis/core/context.h"
#include "australis/core/error.h"

namespace australis {

// A pressure surface lies (R T) ln(p0 / p) above sea level, for the column's mean temperature T.
Range Variable::bounds_at(double level) const {
  if (bounds) return *bounds;
  if (kind != VariableKind::upper_air) return {-INFINITY, INFINITY};
  constexpr double kGasConstant = 287.05;
  const auto thickness = [&](double sea_level_pressure, double temperature) {
    return kGasConstant * temperature * std::log(sea_level_pressure / level);
  };
  return {std::min(thickness(840, 170), thickness(840, 330)),
          std::max(thickness(1120, 330), thickness(1120, 170))};
}

Statistics Variable::statistics_at(int level) const {
  if (statistics.empty()) fail<ConfigError>("Aurora has no statistics for '{}'.", name);
  if (kind != VariableKind::upper_air) return statistics.front();
  const auto levels = known_levels();
  const auto position = std::ranges::find(levels, level);
  if (position == levels.end()) {
    fail<ConfigError>("Aurora does not know the level {} hPa. Choose data.levels from {}.", level,
                      fmt::join(levels, ", "));
  }
  return statistics.at(position - levels.begin());
}

void Catalogue::add(Variable variable) {
  if (find(variable.name) != nullptr)
    fail<ConfigError>("There is a variable '{}' already. Choose another name.", variable.name);
  entries_.push_back(std::make_shared<const Variable>(std::move(variable)));
}

const Variable* Catalogue::find(std::string_view name) const {
  for (const auto& known : all()) {
    if (known.name == name) return &known;
  }
  return nullptr;
}

const Variable& Catalogue::at(std::string_view name) const {
  if (const auto* known = find(name)) return *known;
  fail<ConfigError>("Unknown variable '{}'. Expected one of {}.", name,
                    fmt::join(all() | std::views::transform(&Variable::name), ", "));
}

const Variable& Catalogue::precipitation() const {
  for (const auto& known : all()) {
    if (known.precipitation) return known;
  }
  fail<ConfigError>("The catalogue has no precipitation. Begin it from Catalogue::standard().");
}

const Catalogue& catalogue() { return Context::current().catalogue(); }

}  // namespace australis
