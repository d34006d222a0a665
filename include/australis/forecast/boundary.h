#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "australis/data/forecasts.h"

namespace australis::forecast {

/// Stands in the description of every boundary that has seen the truth after a start.
inline constexpr std::string_view kFutureAnalyses = "future analyses";

/// A ring along the grid's edge that a driver supplies at every step. Open the data with
/// DataOptions::margin = width, so that the ring lies outside the region where the data allows.
struct Boundary {
  int64_t width = 0;  ///< Cells. 0 for a bare crop.
  /// Forecasts on the Dataset's cells and layout. Without them, the analyses drive the ring, as
  /// they always do in training.
  std::shared_ptr<const data::Forecasts> driver;
  std::string driver_name;          ///< For messages and files.
  bool driver_is_hindcast = false;  ///< It was itself driven by analyses.

  bool driven_by_analyses() const { return width > 0 && !driver; }
  /// Whether a forecast is told the truth after its start, which no real forecast can be.
  bool future_analyses() const { return driven_by_analyses() || driver_is_hindcast; }

  /// The cells within the ring. Throws ConfigError if there are none.
  Window interior(const Grid& grid) const;
  /// The cells that losses and scores cover: the Dataset's region, less any that the ring takes.
  Window region(const data::Dataset& dataset) const;
  /// The driver's share of each cell, (rows, columns): 1 in the ring's outer half, then falling
  /// evenly to 0 at the interior. Undefined for a bare crop.
  at::Tensor shares(const Grid& grid, at::Device device) const;
  /// The driver's latest run that has every step: from `start`, or from up to a day before it.
  std::optional<Time> run_for(Time start, Hours step, int64_t steps) const;
  /// A phrase for files and reports, which names any use of future analyses.
  std::string description() const;
};

}  // namespace australis::forecast
