#pragma once

#include <span>
#include <string_view>

namespace australis {

enum class VariableKind { surface, upper_air, fixed };

struct Range {
  double low;
  double high;
};

/// One entry of the catalogue.
struct Variable {
  std::string_view name;       ///< Aurora's, except that the surface geopotential is `z_sfc`.
  std::string_view file_name;  ///< In the NetCDF files that we write.
  std::string_view long_name;
  std::string_view standard_name;  ///< CF.
  std::string_view units;          ///< SI.
  VariableKind kind;
};

std::span<const Variable> catalogue();

/// Throws ConfigError, listing the known names.
const Variable& variable(std::string_view name);

/// The pressure levels, in hPa, that have statistics.
std::span<const int> known_levels();

/// Normalised values are (physical - location) / scale.
struct Statistics {
  double location;
  double scale;
};

/// The statistics that Aurora was trained with. `level` is 0 for surface and static variables.
Statistics published_statistics(std::string_view name, int level);

/// Values that the atmosphere can take, wider than any record. `level` is in hPa, 0 at the surface.
Range physical_bounds(std::string_view name, double level);

}  // namespace australis
