#include "report/map.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace australis::report {
namespace {

// Viridis (Smith and van der Walt, CC0), at even steps.
constexpr std::array<std::array<double, 3>, 6> kViridis{
    {{68, 1, 84}, {65, 68, 135}, {42, 120, 142}, {34, 168, 132}, {122, 209, 81}, {253, 231, 37}}};

std::string viridis(double share) {
  const double place = share * (kViridis.size() - 1);
  const auto below = std::min(static_cast<size_t>(place), kViridis.size() - 2);
  std::string colour = "#";
  for (size_t part = 0; part < 3; ++part) {
    colour +=
        fmt::format("{:02x}", std::lround(std::lerp(kViridis.at(below)[part],
                                                    kViridis.at(below + 1)[part], place - below)));
  }
  return colour;
}

struct Frame {
  double left;
  double top;
  double width;
  double height;
};

// One path for each class, of the runs of cells in each row.
void draw_cells(Svg& svg, const at::Tensor& field, const ColourScale& scale, const Frame& frame) {
  const auto values = field.accessor<double, 2>();
  const auto missing = scale.colours.size();
  const auto classify = [&](int64_t row, int64_t column) {
    return std::isfinite(values[row][column]) ? scale.classify(values[row][column]) : missing;
  };
  std::vector<std::string> paths(missing + 1);
  for (int64_t row = 0; row < values.size(0); ++row) {
    for (int64_t first = 0, end = 0; first < values.size(1); first = end) {
      const auto kind = classify(row, first);
      while (end < values.size(1) && classify(row, end) == kind) ++end;
      paths[kind] += fmt::format("M{0} {1}h{2}v1h-{2}", first, row, end - first);
    }
  }
  svg.add(
      R"svg(<g transform="translate({:.2f} {})scale({:.4f} {:.4f})" shape-rendering="crispEdges">)svg",
      frame.left, frame.top, frame.width / values.size(1), frame.height / values.size(0));
  for (size_t kind = 0; kind < paths.size(); ++kind) {
    if (paths[kind].empty()) continue;
    svg.add(R"(<path fill="{}" d="{}"/>)", kind == missing ? "#ccc" : scale.colours[kind],
            paths[kind]);
  }
  svg.add("</g>");
}

// Marching squares: within each square of four cell centres, joins the edges' crossings in pairs.
void draw_coast(Svg& svg, const at::Tensor& land, const Frame& frame) {
  constexpr std::array<std::array<int, 2>, 5> kCorners{{{0, 0}, {0, 1}, {1, 1}, {1, 0}, {0, 0}}};
  const auto mask = land.accessor<double, 2>();
  std::string path;
  for (int64_t row = 0; row + 1 < mask.size(0); ++row) {
    for (int64_t column = 0; column + 1 < mask.size(1); ++column) {
      int crossings = 0;
      for (size_t edge = 0; edge < 4; ++edge) {
        const auto from = kCorners.at(edge);
        const auto to = kCorners.at(edge + 1);
        const double first = mask[row + from[0]][column + from[1]] - 0.5;
        const double second = mask[row + to[0]][column + to[1]] - 0.5;
        if ((first < 0) == (second < 0)) continue;
        const double share = first / (first - second);
        path += fmt::format(
            "{}{:.1f} {:.1f}", crossings++ % 2 == 0 ? 'M' : ' ',
            frame.left +
                frame.width * (column + 0.5 + std::lerp(from[1], to[1], share)) / mask.size(1),
            frame.top +
                frame.height * (row + 0.5 + std::lerp(from[0], to[0], share)) / mask.size(0));
      }
    }
  }
  // A pale edge keeps the line visible on dark colours.
  svg.add(R"(<g fill="none" stroke-linecap="round"><path d="{0}" stroke="#fff" stroke-width="2"/>)"
          R"(<path class="coast" d="{0}" stroke="#000" stroke-width="0.9"/></g>)",
          path);
}

// Calls `draw` with each round coordinate, and its share of the way across the cells.
void for_each_tick(const std::vector<double>& axis, double length, const auto& draw) {
  if (axis.size() < 2) return draw(axis.front(), 0.5);
  const double count = axis.size();
  for (const double tick :
       round_ticks(std::min(axis.front(), axis.back()), std::max(axis.front(), axis.back()),
                   std::max(2, static_cast<int>(length / 60)))) {
    const double share = (tick - axis.front()) / (axis.back() - axis.front());
    if (share >= 0 && share <= 1) draw(tick, (0.5 + share * (count - 1)) / count);
  }
}

void draw_degrees(Svg& svg, const Grid& grid, const Frame& frame) {
  const auto label = [](double degrees, const char* positive, const char* negative) {
    const auto* side = degrees > 0 ? positive : negative;
    return fmt::format("{}°{}", tick_label(std::abs(degrees)), degrees == 0 ? "" : side);
  };
  for_each_tick(grid.latitudes, frame.height, [&](double latitude, double share) {
    const double y = frame.top + share * frame.height;
    svg.line(frame.left - 3, y, frame.left, y, "#888");
    svg.text(frame.left - 5, y + 4, label(latitude, "N", "S"), Anchor::end);
  });
  for_each_tick(grid.longitudes, frame.width, [&](double longitude, double share) {
    const double x = frame.left + share * frame.width;
    const double bottom = frame.top + frame.height;
    svg.line(x, bottom, x, bottom + 3, "#888");
    svg.text(x, bottom + 14, label(std::remainder(longitude, 360), "E", "W"));
  });
}

}  // namespace

ColourScale sequential_scale(double low, double high) {
  const auto ticks = round_ticks(low, high, 12);
  ColourScale scale{{ticks.begin() + 1, ticks.end() - 1}};
  for (size_t i = 0; i <= scale.edges.size(); ++i) {
    scale.colours.push_back(viridis(static_cast<double>(i) / scale.edges.size()));
  }
  return scale;
}

std::string map_panel(std::string_view title, const at::Tensor& field, const ColourScale& scale,
                      const Grid& grid, const at::Tensor& land) {
  constexpr double kSide = 296;
  const double middle = (grid.latitudes.front() + grid.latitudes.back()) / 2;
  const double aspect = std::clamp(
      grid.columns() * std::cos(middle * std::numbers::pi / 180) / grid.rows(), 0.4, 6.0);
  const double width = kSide * std::min(aspect, 1.0);
  const Frame frame{46 + (kSide - width) / 2, 26, width, width / aspect};

  Svg svg(title);
  draw_cells(svg, field, scale, frame);
  if (land.defined()) draw_coast(svg, land, frame);
  draw_degrees(svg, grid, frame);
  const double bottom = frame.top + frame.height;
  scale.draw(svg, 46, 46 + kSide, bottom + 22);
  return svg.finish(bottom + 52);
}

}  // namespace australis::report
