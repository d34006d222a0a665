#pragma once

#include <ATen/core/Tensor.h>

#include <string>
#include <string_view>

#include "australis/core/grid.h"
#include "report/svg.h"

namespace australis::report {

/// About ten classes from `low` to `high`, dark to light.
ColourScale sequential_scale(double low, double high);

/// `field` is float64 (rows, columns) over the extent of `grid`, at any resolution. `land` is on
/// `grid`, or undefined; its 0.5 contour is the coastline.
std::string map_panel(std::string_view title, const at::Tensor& field, const ColourScale& scale,
                      const Grid& grid, const at::Tensor& land);

}  // namespace australis::report
