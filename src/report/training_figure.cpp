#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <sstream>

#include "australis/core/files.h"
#include "australis/report/chart.h"
#include "report/figures.h"

namespace australis::report {
namespace {

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

double number(const std::vector<std::string>& cells, size_t column) {
  double value = NAN;
  if (column < cells.size())
    std::from_chars(cells[column].data(), cells[column].data() + cells[column].size(), value);
  return value;
}

// The means of consecutive points, so that a long run makes no larger a page.
Series thinned(const Series& series) {
  constexpr size_t kMostPoints = 300;
  const auto size = (series.x.size() + kMostPoints - 1) / kMostPoints;
  Series thin{series.name};
  for (size_t first = 0; first < series.x.size(); first += size) {
    const auto count = std::min(size, series.x.size() - first);
    const auto mean = [&](const std::vector<double>& values) {
      return std::accumulate(&values[first], &values[first] + count, 0.0) / count;
    };
    thin.x.push_back(mean(series.x));
    thin.y.push_back(mean(series.y));
  }
  return thin;
}

Series read_losses(std::string name, const std::filesystem::path& file) {
  Series series{std::move(name)};
  if (!std::filesystem::is_regular_file(file)) return series;
  const auto lines = split(read_text(file), '\n');
  if (lines.empty()) return series;
  const auto header = split(lines.front(), ',');
  const auto column = [&](const char* heading) {
    return std::ranges::find(header, heading) - header.begin();
  };
  for (const auto& line : std::span(lines).subspan(1)) {
    const auto cells = split(line, ',');
    const double step = number(cells, column("step"));
    const double loss = number(cells, column("loss"));
    if (!std::isfinite(step + loss)) continue;
    series.x.push_back(step);
    series.y.push_back(loss);
  }
  return thinned(series);
}

}  // namespace

Figure training_figure(const std::filesystem::path& metrics) {
  Figure figure{.title = "Training curve", .caption = "The loss during fine-tuning."};
  LineChart chart{"Loss", "Optimiser step", "Loss", {read_losses("training", metrics)}};
  if (chart.series[0].x.empty()) return figure;
  auto validation = read_losses("validation", metrics.parent_path() / "validation.csv");
  if (!validation.x.empty()) chart.series.push_back(std::move(validation));
  figure.panels.push_back(to_svg(chart));
  return figure;
}

}  // namespace australis::report
