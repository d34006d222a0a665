#pragma once

#include <span>
#include <string_view>

#include "australis/core/grid.h"

namespace australis::data {

struct NamedRegion {
  std::string_view name;
  Box box;
};

std::span<const NamedRegion> named_regions();

/// In any letter case, with spaces or hyphens. Throws ConfigError, listing the known names.
Box named_region(std::string_view name);

/// The cells that open_dataset takes for a region from a global grid of this spacing, in degrees.
/// A download of this grid's box therefore holds all that the region will need.
Grid grown_grid(const Box& region, double spacing, int64_t patch, int64_t margin);

}  // namespace australis::data
