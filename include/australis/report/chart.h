#pragma once

#include <string>
#include <vector>

namespace australis::report {

struct Series {
  std::string name;
  std::vector<double> x;
  std::vector<double> y;  ///< Points that are not finite are left out.
  /// An optional band around the line.
  std::vector<double> low;
  std::vector<double> high;
};

struct LineChart {
  std::string title;
  std::string x_label;
  std::string y_label;
  /// Told apart by colour, dash and marker together, which go by the place in this list.
  std::vector<Series> series;
  std::vector<double> x_ticks;  ///< Default: round numbers.
  bool from_zero = false;       ///< The y axis includes zero.
};

/// A complete SVG panel with its legend, of a width that fits a phone.
std::string to_svg(const LineChart& chart);

}  // namespace australis::report
