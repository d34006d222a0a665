#include "australis/report/chart.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "australis/core/error.h"
#include "report/svg.h"

namespace australis::report {
namespace {

// Okabe and Ito's colours, which colour-blind readers can tell apart. The lists differ in length,
// so that their combinations do not repeat.
constexpr std::array kColours{"#0072b2", "#d55e00", "#555555", "#009e73",
                              "#cc79a7", "#e69f00", "#56b4e9"};
constexpr std::array kDashes{"none", "6 3", "2 2", "8 2 2 2"};
constexpr std::array kMarkers{"m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0", "m-2.6-2.6h5.2v5.2h-5.2z",
                              "m0-3.6l3.4 6h-6.8z", "m0-3.8l3.8 3.8-3.8 3.8-3.8-3.8z",
                              "m0 3.6l3.4-6h-6.8z"};
constexpr size_t kMostMarkers = 20;
constexpr double kTop = 28;
constexpr double kBottom = 188;
constexpr double kRight = kPanelWidth - 16;

struct Extent {
  double low = std::numeric_limits<double>::infinity();
  double high = -low;

  void include(const std::vector<double>& values) {
    for (const double value : values) {
      if (!std::isfinite(value)) continue;
      low = std::min(low, value);
      high = std::max(high, value);
    }
  }
  std::vector<double> ticks() const {
    return low <= high ? round_ticks(low, high, 5) : round_ticks(0, 1, 5);
  }
};

struct Axis {
  Extent extent;
  double from;
  double to;

  double operator()(double value) const {
    if (extent.high == extent.low) return (from + to) / 2;
    return from + (to - from) * (value - extent.low) / (extent.high - extent.low);
  }
};

void draw_line(Svg& svg, size_t style, const std::string& path,
               const std::vector<std::string>& marks) {
  const auto* colour = kColours.at(style % kColours.size());
  svg.add(
      R"(<path d="{}" fill="none" stroke="{}" stroke-width="1.8" stroke-linejoin="round" stroke-dasharray="{}"/>)",
      path, colour, kDashes.at(style % kDashes.size()));
  if (marks.size() > kMostMarkers) return;
  for (const auto& mark : marks) {
    svg.add(R"(<path d="M{}{}" fill="{}"/>)", mark, kMarkers.at(style % kMarkers.size()), colour);
  }
}

void draw_series(Svg& svg, size_t style, const Series& series, const Axis& x, const Axis& y) {
  const auto point = [&](size_t i, double value) {
    return fmt::format("{:.1f} {:.1f}", x(series.x[i]), y(value));
  };
  std::string path;
  std::string upper;
  std::string lower;
  std::vector<std::string> marks;
  for (size_t i = 0; i < series.x.size(); ++i) {
    if (!std::isfinite(series.x[i] + series.y[i])) continue;
    marks.push_back(point(i, series.y[i]));
    path += (path.empty() ? "M" : "L") + marks.back();
    if (series.low.empty() || !std::isfinite(series.low[i] + series.high[i])) continue;
    upper += (upper.empty() ? "M" : "L") + point(i, series.high[i]);
    lower.insert(0, "L" + point(i, series.low[i]));
  }
  if (!upper.empty()) {
    svg.add(R"(<path d="{}{}z" fill="{}" fill-opacity="0.16"/>)", upper, lower,
            kColours.at(style % kColours.size()));
  }
  draw_line(svg, style, path, marks);
}

// Returns the y of its last line.
double draw_legend(Svg& svg, const std::vector<Series>& all, double y) {
  constexpr double kLeft = 14;
  double x = kLeft;
  for (size_t i = 0; i < all.size(); ++i) {
    if (all[i].name.empty()) continue;
    const double width = 34 + all[i].name.size() * kLetterWidth;
    if (x > kLeft && x + width > kPanelWidth) {
      x = kLeft;
      y += 15;
    }
    std::vector<std::string> marks;
    if (all[i].x.size() <= kMostMarkers) marks.push_back(fmt::format("{:.1f} {}", x + 12, y - 4));
    draw_line(svg, i, fmt::format("M{:.1f} {}h24", x, y - 4), marks);
    svg.text(x + 28, y, all[i].name, Anchor::start);
    x += width;
  }
  return y;
}

}  // namespace

std::string to_svg(const LineChart& chart) {
  Axis x{.to = kRight};
  Axis y{.from = kBottom, .to = kTop};
  if (chart.from_zero) y.extent.include({0});
  for (const auto& series : chart.series) {
    const auto count = series.x.size();
    if (series.y.size() != count || series.low.size() != series.high.size() ||
        (!series.low.empty() && series.low.size() != count)) {
      fail("The series '{}' must have one y, and one band or none, for each of its {} x.",
           series.name, count);
    }
    x.extent.include(series.x);
    for (const auto* values : {&series.y, &series.low, &series.high}) y.extent.include(*values);
  }
  const auto x_ticks = chart.x_ticks.empty() ? x.extent.ticks() : chart.x_ticks;
  const auto y_ticks = y.extent.ticks();
  x.extent.include(x_ticks);
  y.extent.include(y_ticks);
  size_t longest = 3;
  for (const double tick : y_ticks) longest = std::max(longest, tick_label(tick).size());
  x.from = 22 + longest * kLetterWidth;

  Svg svg(chart.title);
  for (const double tick : y_ticks) {
    svg.line(x.from, y(tick), kRight, y(tick), tick == 0 ? "#888" : "#e4e4e4");
    svg.text(x.from - 6, y(tick) + 4, tick_label(tick), Anchor::end);
  }
  for (const double tick : x_ticks) {
    svg.line(x(tick), kBottom, x(tick), kBottom + 4, "#888");
    svg.text(x(tick), kBottom + 16, tick_label(tick));
  }
  svg.text((x.from + kRight) / 2, kBottom + 31, chart.x_label);
  svg.side_label((kTop + kBottom) / 2, chart.y_label);
  // The first series goes on top.
  for (size_t i = chart.series.size(); i-- > 0;) draw_series(svg, i, chart.series[i], x, y);
  return svg.finish(draw_legend(svg, chart.series, kBottom + 49) + 10);
}

}  // namespace australis::report
