#pragma once

#include <ATen/core/Tensor.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace australis {

/// Degrees, with the edges included. The box runs eastwards from `west` to `east`, across
/// Greenwich or the date line if need be.
struct Box {
  double north = 0;
  double south = 0;
  double west = 0;
  double east = 0;

  bool operator==(const Box&) const = default;
};

/// A rectangle of cells within a grid.
struct Window {
  int64_t row = 0;
  int64_t column = 0;
  int64_t rows = 0;
  int64_t columns = 0;

  /// A view of the window in the last two axes.
  at::Tensor of(const at::Tensor& fields) const;
  /// The cells in both, which may be none.
  Window overlap(const Window& other) const;
  bool operator==(const Window&) const = default;
};

struct Grid {
  std::vector<double> latitudes;  ///< Degrees, north to south.
  /// Degrees, increasing: negative west of Greenwich if it is crossed.
  std::vector<double> longitudes;

  /// Cells `spacing` degrees apart, from the box's north-west corner.
  static Grid regular(const Box& box, double spacing);

  /// Throws unless there are cells, in the order that the members above must have.
  void validate() const;
  /// Degrees from one row to the next, and from one column to the next. 0 where there is only one.
  std::array<double, 2> spacing() const;

  int64_t rows() const { return std::ssize(latitudes); }
  int64_t columns() const { return std::ssize(longitudes); }
  Window whole() const { return {0, 0, rows(), columns()}; }
  Box box() const;
  Grid crop(const Window& window) const;
  bool operator==(const Grid&) const = default;
};

std::string to_string(const Box& box);
std::string to_string(const Grid& grid);

}  // namespace australis
