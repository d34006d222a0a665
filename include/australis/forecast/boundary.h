#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "australis/core/provenance.h"
#include "australis/data/forecasts.h"

namespace australis::forecast {

/// Follows a model's name, where Caveats::future_analyses holds.
inline constexpr std::string_view kFutureAnalysesNote =
    "took its boundaries from future analyses, which no real forecast has";

/// A ring along the grid's edge that a driver supplies at every step. Open the data with
/// DataOptions::margin = width, so that the ring lies outside the region where the data allows.
struct Boundary {
  int64_t width = 0;  ///< Cells. 0 for a bare crop.
  /// Forecasts on the Dataset's cells and layout. Without them, the analyses drive the ring, as
  /// they always do in training.
  std::shared_ptr<const data::Forecasts> driver;
  std::string driver_name;       ///< For messages and files.
  Provenance driver_provenance;  ///< Where Australis made the driver.

  bool driven_by_analyses() const { return width > 0 && !driver; }
  /// Whether a forecast is told the truth after its start, which no real forecast can be.
  bool future_analyses() const {
    return driven_by_analyses() || driver_provenance.caveats.future_analyses;
  }
  /// Those that any forecast within this boundary inherits.
  Caveats caveats() const;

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
