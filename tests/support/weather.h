#pragma once

#include <ATen/ATen.h>

#include "australis/model/model.h"
#include "australis/simulate/atmosphere.h"

namespace australis::testing {

inline const Time kFirstTime = parse_time("2020-01-01");

/// From the `first` to the `last` six-hourly time.
inline Period times(int64_t first, int64_t last) {
  return {kFirstTime + first * Hours(6), kFirstTime + last * Hours(6)};
}

inline std::shared_ptr<data::Dataset> simulated(int64_t rows, int64_t columns, int64_t count,
                                                const Layout& layout = {.levels = {500, 850}}) {
  const Box box{-22, -22 - 0.25 * static_cast<double>(rows - 1), 15,
                15 + 0.25 * static_cast<double>(columns - 1)};
  return simulate::atmosphere(
      {.grid = Grid::regular(box, 0.25), .layout = layout, .period = times(0, count - 1)});
}

/// Random weights with an adapter that already changes the forecast, so that A has a gradient too.
inline model::Model adapted_model(const model::Preset& preset,
                                  const model::LoraOptions& options = {}) {
  auto model = model::random_model(preset, 1);
  model.adapter = model::new_adapter(model, options, 1);
  at::manual_seed(1);
  for (auto& [name, layer] : model.adapter->layers) layer.b.normal_(0, 0.02);
  return model;
}

}  // namespace australis::testing
