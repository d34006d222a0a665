#include "australis/forecast/boundary.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "australis/core/error.h"

namespace australis::forecast {

Window Boundary::interior(const Grid& grid) const {
  if (width < 0 || 2 * width >= std::min(grid.rows(), grid.columns())) {
    fail<ConfigError>(
        "boundary.width: a ring of {} cells leaves nothing to forecast in {}. Narrow the ring, or "
        "fetch data that reaches further around the region.",
        width, to_string(grid));
  }
  return {width, width, grid.rows() - 2 * width, grid.columns() - 2 * width};
}

Window Boundary::region(const data::Dataset& dataset) const {
  const auto cells = dataset.region().overlap(interior(dataset.grid()));
  if (cells.rows == 0 || cells.columns == 0) {
    fail<ConfigError>(
        "boundary.width: a ring of {} cells covers all of data.region, at the edge of the data's "
        "{}. Narrow the ring, or fetch data that reaches further around the region.",
        width, to_string(dataset.grid()));
  }
  return cells;
}

at::Tensor Boundary::shares(const Grid& grid, at::Device device) const {
  if (width == 0) return {};
  const auto from_edge = [](int64_t size) {
    const auto position = at::arange(size, at::kFloat);
    return at::minimum(position, position.flip(0));
  };
  const auto depth = at::minimum(from_edge(grid.rows()).unsqueeze(1), from_edge(grid.columns()));
  return ((width - depth) / (width / 2 + 1)).clamp(0, 1).to(device);
}

std::optional<Time> Boundary::run_for(Time start, Hours step, int64_t steps) const {
  constexpr Hours kOldest{24};
  const auto& runs = driver->starts();
  for (auto run = std::make_reverse_iterator(std::ranges::upper_bound(runs, start));
       run != runs.rend() && start - *run <= kOldest; ++run) {
    const auto times = driver->times(*run);
    int64_t held = 0;
    while (held < steps && std::ranges::binary_search(times, start + (held + 1) * step)) ++held;
    if (held == steps) return *run;
  }
  return std::nullopt;
}

Caveats Boundary::caveats() const {
  Caveats inherited{.training_periods = driver_provenance.caveats.training_periods,
                    .future_analyses = future_analyses()};
  for (const auto& note : driver_provenance.caveats.notes)
    inherited.notes.insert("has a driver that " + note);
  return inherited;
}

std::string Boundary::description() const {
  if (width == 0) return "none (a bare crop)";
  const std::string hindcast = "future analyses (a hindcast: a real forecast cannot have them)";
  if (!driver) return fmt::format("a ring of {} cells from {}", width, hindcast);
  return fmt::format("a ring of {} cells from the forecasts {}{}", width, driver_name,
                     future_analyses() ? ", which used " + hindcast : "");
}

}  // namespace australis::forecast
