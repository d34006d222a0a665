#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "australis/core/grid.h"
#include "australis/formats/field.h"

namespace australis::data {

/// North to south and west to east, with each meridian once. A global grid starts at Greenwich.
/// Throws, naming `file`, for coordinates that are not evenly spaced degrees.
Grid ordered_grid(const formats::Axes& axes, std::string_view file);

formats::Cells locate(const Grid& grid, const formats::Axes& axes);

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
