#include <algorithm>
#include <cmath>
#include <numeric>

#include "australis/core/number.h"
#include "australis/io/csv.h"
#include "australis/io/fault.h"
#include "australis/io/files.h"
#include "australis/report/chart.h"
#include "report/figures.h"

namespace australis::report {
namespace {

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
  std::vector<std::string> header;
  const auto add = [&](const io::CsvRow& row) {
    if (header.empty()) header.assign(row.cells.begin(), row.cells.end());
    const auto number = [&](const char* heading) {
      const size_t column = std::ranges::find(header, heading) - header.begin();
      return column < row.cells.size() ? parse_number<double>(row.cells[column]) : std::nullopt;
    };
    if (!number("step") || !number("loss")) return;
    series.x.push_back(*number("step"));
    series.y.push_back(*number("loss"));
  };
  try {
    io::split_csv(io::read_text(file), ',', add);
  } catch (const io::Fault&) {
    return {};  // It is some other table of that name.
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
