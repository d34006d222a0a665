#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "australis/data/dataset.h"

namespace australis::simulate {

struct Flow {
  double direction = 0;  ///< Where the waves go, in degrees anticlockwise from east.
  double drift = 2;      ///< Cells in 6 hours.
};

struct SimulationOptions {
  Grid grid;
  Layout layout;
  Period period;
  Hours interval{6};
  uint64_t seed = 0;
  Flow flow;
  std::optional<Window> region;  ///< Default: the whole grid.
};

/// A toy atmosphere of travelling waves and a daily cycle over terrain, computed as it is read.
/// A value depends on the place, time, seed, flow and grid spacing alone, so overlapping grids and
/// periods agree.
std::shared_ptr<data::Dataset> atmosphere(const SimulationOptions& options);

}  // namespace australis::simulate
