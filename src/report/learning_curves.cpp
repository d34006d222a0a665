#include "australis/report/learning_curves.h"

#include <fmt/ranges.h>

#include "australis/io/files.h"
#include "australis/report/chart.h"
#include "australis/report/page.h"

namespace australis::report {
namespace {

using stations::Metrics;

std::string panel(const stations::StationResult& result, const std::string& name,
                  double Metrics::* metric, double budget) {
  LineChart chart{.title = name, .x_label = "Target labels used (%)", .y_label = name};
  for (auto [rule, points] : stations::learning_curves(result, metric)) {
    if (rule == stations::kAllLabels) {
      rule = "all labels";
      points.push_back(points.front());
      points.front().fraction = 0;
      points.back().fraction = budget;
    }
    Series series{rule};
    for (const auto& [fraction, mean, deviation] : points) {
      series.x.push_back(100 * fraction);
      series.y.push_back(mean);
      series.low.push_back(mean - deviation);
      series.high.push_back(mean + deviation);
    }
    chart.series.push_back(std::move(series));
  }
  return to_svg(chart);
}

std::string describe_source(const stations::StationOptions& options, int64_t days) {
  const auto& [table, model, columns, classes] = options.source;
  if (!options.transfer) return "None: the classifier starts from random weights";
  if (!model.empty()) return "The saved model " + model.filename().string();
  return fmt::format("{} labelled days of {}", days,
                     table.file.empty() ? "the other stations" : table.file.filename().string());
}

}  // namespace

void write_learning_curves(const std::filesystem::path& path,
                           const stations::StationOptions& options,
                           const stations::StationResult& result) {
  const auto list = [](const auto& items) { return fmt::format("{}", fmt::join(items, ", ")); };
  Page page("Station classifier: " + options.table.label.column);
  if (auto rows = stations::summary_rows(result); rows.empty()) {
    page.warning("Nothing was scored, since stations.test_from is none.");
  } else {
    page.paragraph(fmt::format(
        "Scores on {} days from {} on. Always giving the commonest answer has an accuracy of "
        "{:.4f}. "
        "The Brier score is better when lower, and the others when higher.",
        result.test_days, to_string(*options.test_from).substr(0, 10), result.majority_accuracy));
    page.table(rows.front(), {rows.begin() + 1, rows.end()});
    Figure figure{"Learning curves",
                  "Means over the seeds, with bands of one standard deviation. The level line is "
                  "the same classifier with every label."};
    for (const auto& [name, metric] : stations::kMetrics) {
      figure.panels.push_back(panel(result, std::string(name), metric, options.budget));
    }
    page.figure(figure);
  }
  page.heading("The run");
  page.table({}, {{"Records", options.table.file.filename().string()},
                  {"Targets", list(result.targets)},
                  {"Classes", list(result.classes)},
                  {"Features", list(result.features)},
                  {"Source", describe_source(options, result.source_days)},
                  {"Labelled days to choose from", std::to_string(result.pool_days)},
                  {"Days without a label", std::to_string(result.unlabelled_days)},
                  {"Seeds", list(options.seeds)}});
  io::write_text(path, page.html());
}

}  // namespace australis::report
