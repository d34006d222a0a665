#pragma once

#include <ATen/core/Tensor.h>

#include "data/series.h"

namespace australis::data {

/// Series cut to one grid, and read together as the channels of a state.
class Collection {
 public:
  /// Throws if a field does not cover the grid.
  Collection(std::vector<Series> series, Grid grid, bool check_values);

  const Grid& grid() const { return grid_; }
  const std::vector<Series>& series() const { return series_; }

  /// Ascending: those at which every series has a value.
  std::vector<Stamp> stamps() const;

  /// Float32 (stamps, series, rows, columns) in SI units, with NaN where a value is missing.
  at::Tensor read(std::span<const Stamp> stamps) const;
  int64_t stored_bytes(std::span<const Stamp> stamps) const;

 private:
  static std::vector<Term> terms(const Series& series, const Stamp& stamp);

  std::vector<Series> series_;
  Grid grid_;
  bool check_values_;
  std::map<const formats::Axes*, formats::Cells> cells_;
};

}  // namespace australis::data
