#include "australis/core/grid.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>

#include "australis/core/error.h"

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

void Grid::validate() const {
  if (latitudes.empty() || longitudes.empty()) fail("Expected a grid with cells, but it has none.");
  const auto falls = [](const auto& axis) {
    return std::ranges::adjacent_find(axis, std::not_fn(std::greater())) == axis.end();
  };
  if (!falls(latitudes) || !(latitudes.front() <= 90 && latitudes.back() >= -90)) {
    fail(
        "Expected latitudes that fall from north to south, within 90 degrees, but they run from {} "
        "to {}. Reverse them, and the rows of the values with them.",
        latitudes.front(), latitudes.back());
  }
  if (!falls(longitudes | std::views::reverse) || !(longitudes.back() - longitudes.front() < 360)) {
    fail(
        "Expected longitudes that rise from west to east, within one turn, but they run from {} to "
        "{}. Write those west of Greenwich as negative where the grid crosses it.",
        longitudes.front(), longitudes.back());
  }
}

std::array<double, 2> Grid::spacing() const {
  const auto mean_step = [](const std::vector<double>& axis) {
    return std::abs(axis.back() - axis.front()) / std::max<double>(std::ssize(axis) - 1, 1);
  };
  return {mean_step(latitudes), mean_step(longitudes)};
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
