#include "australis/core/grid.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace australis {

at::Tensor Window::of(const at::Tensor& fields) const {
  return fields.narrow(-2, row, rows).narrow(-1, column, columns);
}

Window Window::overlap(const Window& other) const {
  const int64_t top = std::max(row, other.row);
  const int64_t left = std::max(column, other.column);
  return {top, left, std::max(std::min(row + rows, other.row + other.rows), top) - top,
          std::max(std::min(column + columns, other.column + other.columns), left) - left};
}

Grid Grid::regular(const Box& box, double spacing) {
  const auto axis = [&](double first, double extent, double step) {
    std::vector<double> values(static_cast<size_t>(extent / spacing + 1e-6) + 1);
    for (size_t i = 0; i < values.size(); ++i) values[i] = first + step * static_cast<double>(i);
    return values;
  };
  const double width = box.east - box.west + (box.east < box.west ? 360 : 0);
  const double west = box.west + width >= 360 && box.west > 0 ? box.west - 360 : box.west;
  return {axis(box.north, box.north - box.south, -spacing), axis(west, width, spacing)};
}

Box Grid::box() const {
  return {latitudes.front(), latitudes.back(), longitudes.front(), longitudes.back()};
}

Grid Grid::crop(const Window& window) const {
  const auto north = latitudes.begin() + window.row;
  const auto west = longitudes.begin() + window.column;
  return {{north, north + window.rows}, {west, west + window.columns}};
}

std::string to_string(const Box& box) {
  return fmt::format("north {:g}, south {:g}, west {:g}, east {:g}", box.north, box.south, box.west,
                     box.east);
}

std::string to_string(const Grid& grid) {
  return fmt::format("{} by {} cells ({})", grid.rows(), grid.columns(), to_string(grid.box()));
}

}  // namespace australis
