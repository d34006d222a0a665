#include "australis/core/variables.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "australis/core/error.h"

namespace australis {
namespace {

using enum VariableKind;

constexpr Variable kCatalogue[]{
    {"2t", "t2m", "2 metre temperature", "air_temperature", "K", surface},
    {"10u", "u10", "10 metre eastward wind", "eastward_wind", "m s-1", surface},
    {"10v", "v10", "10 metre northward wind", "northward_wind", "m s-1", surface},
    {"msl", "msl", "Mean sea level pressure", "air_pressure_at_mean_sea_level", "Pa", surface},
    {"tp", "tp", "Total precipitation", "lwe_thickness_of_precipitation_amount", "m", surface},
    {"2d", "d2m", "2 metre dew point", "dew_point_temperature", "K", surface},
    {"z", "z", "Geopotential", "geopotential", "m2 s-2", upper_air},
    {"u", "u", "Eastward wind", "eastward_wind", "m s-1", upper_air},
    {"v", "v", "Northward wind", "northward_wind", "m s-1", upper_air},
    {"t", "t", "Temperature", "air_temperature", "K", upper_air},
    {"q", "q", "Specific humidity", "specific_humidity", "kg kg-1", upper_air},
    {"lsm", "lsm", "Land-sea mask", "land_binary_mask", "1", fixed},
    {"z_sfc", "z_sfc", "Surface geopotential", "surface_geopotential", "m2 s-2", fixed},
    {"slt", "slt", "Soil type", "soil_type", "1", fixed},
};

// A pressure surface lies (R T) ln(p0 / p) above sea level, for the column's mean temperature T.
Range geopotential_bounds(double level) {
  constexpr double kGasConstant = 287.05;
  const auto thickness = [&](double sea_level_pressure, double temperature) {
    return kGasConstant * temperature * std::log(sea_level_pressure / level);
  };
  return {std::min(thickness(840, 170), thickness(840, 330)),
          std::max(thickness(1120, 330), thickness(1120, 170))};
}

}  // namespace

std::span<const Variable> catalogue() { return kCatalogue; }

const Variable& variable(std::string_view name) {
  const auto* found = std::ranges::find(kCatalogue, name, &Variable::name);
  if (found != std::end(kCatalogue)) return *found;
  std::vector<std::string_view> names;
  for (const auto& known : kCatalogue) names.push_back(known.name);
  fail<ConfigError>("Unknown variable '{}'. Expected one of {}.", name, fmt::join(names, ", "));
}

Range physical_bounds(std::string_view name, double level) {
  // Analyses hold slightly negative humidity, from their spectral transforms.
  static const std::map<std::string_view, Range> bounds{
      {"2t", {160, 345}},       {"10u", {-150, 150}},      {"10v", {-150, 150}},
      {"msl", {84000, 112000}}, {"u", {-250, 250}},        {"v", {-250, 250}},
      {"t", {140, 350}},        {"q", {-0.01, 0.06}},      {"lsm", {-0.01, 1.01}},
      {"slt", {-0.01, 7.01}},   {"z_sfc", {-6000, 90000}}, {"tp", {-0.001, 2.5}},
      {"2d", {150, 320}}};
  return name == "z" ? geopotential_bounds(level) : bounds.at(variable(name).name);
}

}  // namespace australis
