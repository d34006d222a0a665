#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "australis/core/grid.h"

namespace australis::data {

/// A file's coordinates, in degrees, in the order in which it stores them.
struct Axes {
  std::vector<double> latitudes;
  std::vector<double> longitudes;

  bool operator==(const Axes&) const = default;
};

/// For each row and column of a grid, its index in the stored axes, or -1 where they lack it.
struct Cells {
  std::vector<int64_t> rows;
  std::vector<int64_t> columns;

  bool complete() const;
};

/// North to south and west to east, with each meridian once. A global grid starts at Greenwich.
/// Throws, naming `file`, for coordinates that are not evenly spaced degrees.
Grid ordered_grid(const Axes& axes, std::string_view file);

Cells locate(const Grid& grid, const Axes& axes);

bool same_spacing(const Grid& first, const Grid& second);

struct Fit {
  Grid grid;
  Window region;
  Grid asked;  ///< The region's cells, before any growing or trimming.
};

/// The region's cells and their margin, grown within `available`, or else trimmed, to whole
/// patches.
Fit fit_region(const Grid& available, const std::optional<Box>& region, int64_t patch,
               int64_t margin);

}  // namespace australis::data
