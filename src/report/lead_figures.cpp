#include <fmt/format.h>

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "australis/core/variables.h"
#include "australis/report/chart.h"
#include "report/figures.h"

namespace australis::report {
namespace {

struct Kind {
  const char* metric;  // Rain's are followed by their thresholds.
  const char* title;
  const char* caption;
  const char* axis;  // Followed by the field's units, where `has_units`.
  bool has_units;
  bool from_zero;
};

constexpr Kind kKinds[]{
    {"crps", "CRPS against lead",
     "The continuous ranked probability score, in its fair form. For a single forecast it is the "
     "mean absolute error. Lower is better.",
     "CRPS", true, true},
    {"spread_skill", "Spread over error",
     "The members' spread, over the error of their mean. 1 is best; under 1, the ensemble is too "
     "sure.",
     "Spread / error", false, true},
    {"rmse", "Error against lead", "Root mean square error, weighted by area. Lower is better.",
     "RMSE", true, true},
    {"bias", "Bias", "Forecast minus analysis, on average. Zero is best.", "Bias", true, true},
    {"acc", "Anomaly correlation",
     "How well departures from the climatology are forecast. 1 is perfect.", "Correlation", false,
     false},
    {"activity", "Activity",
     "The spatial spread of the forecast's anomalies, over that of the analysis. Under 1, the "
     "forecast is blurred, which can flatter its RMSE.",
     "Forecast / analysis", false, false},
    {"total_ratio", "Rain's total", "The forecast's total over the analysis's. 1 is best.",
     "Forecast / analysis", false, true},
    {"brier_skill_", "Brier skill for rain",
     "The skill of the chance of each threshold in a step, in its fair form. 1 is perfect, and 0 "
     "is "
     "as good as the threshold's frequency over the whole region and period.",
     "Skill", false, true},
    {"ets_", "Equitable threat score for rain",
     "Rain of at least each threshold in a step. 1 is perfect, and 0 is chance.", "ETS", false,
     true},
    {"frequency_bias_", "Frequency bias for rain",
     "How often the threshold is forecast, over how often it is reached. 1 is best.",
     "Forecast / analysis", false, true},
};

std::vector<double> lead_ticks(const std::vector<Hours>& leads) {
  constexpr size_t kMostTicks = 10;
  auto every = (leads.size() + kMostTicks - 1) / kMostTicks;
  while (every > 2 && (every * leads.front()) % Hours(24) != Hours(0)) ++every;
  std::vector<double> ticks;
  for (size_t i = every - 1; i < leads.size(); i += every) ticks.push_back(leads[i].count());
  return ticks;
}

// One with nothing to show keeps its place, and so the others their colours, but loses its name.
Series series(const Curve& curve, const score::Measure& measure, double scale) {
  Series line;
  const auto column = curve.region->find(measure);
  if (!column) return line;
  const auto values = curve.model->values.accessor<double, 2>();
  for (int64_t lead = 0; lead < values.size(0); ++lead) {
    if (!std::isfinite(values[lead][*column])) continue;
    line.name = curve.name;
    line.x.push_back(curve.region->leads[lead].count());
    line.y.push_back(scale * values[lead][*column]);
  }
  return line;
}

// A model that has diverged must not flatten the others' lines. Returns whether it cut any short.
bool cut_runaways(std::vector<Series>& lines, std::span<const Curve> curves) {
  constexpr double kMostTimesSound = 10;
  double sound = 0;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (curves[i].model->diverged_starts > 0) continue;
    for (const double value : lines[i].y) sound = std::max(sound, std::abs(value));
  }
  bool cut = false;
  for (auto& line : lines) {
    for (double& value : line.y) {
      if (sound == 0 || std::abs(value) <= kMostTimesSound * sound) continue;
      value = NAN;
      cut = true;
    }
  }
  return cut;
}

}  // namespace

std::string long_name(const score::Measure& measure) {
  const auto& [name, level] = measure.channel;
  const bool wind = measure.metric == "vector_rmse";
  if (level == 0) return std::string(wind ? "10 metre wind" : variable(name).long_name);
  return fmt::format("{} at {} hPa", wind ? "Wind" : variable(name).long_name, level);
}

std::string units_of(const Channel& channel) {
  std::string units;
  auto plain = variable(channel.variable).shown_in().units;
  if (variable(channel.variable).declared) return plain;
  for (const char character : plain) {
    units += character == '-'   ? "⁻"
             : character == '1' ? "¹"
             : character == '2' ? "²"
                                : std::string(1, character);
  }
  return units;
}

double to_shown_units(const Channel& channel) {
  return 1 / variable(channel.variable).shown_in().scale;
}

std::vector<Figure> lead_figures(std::span<const Curve> curves) {
  const auto& region = *curves.front().region;
  std::vector<Figure> figures;
  for (const auto& kind : kKinds) {
    const std::string metric = kind.metric;
    const bool rain = metric.ends_with('_');
    auto measures = region.headlines(metric);
    std::ranges::copy_if(region.measures, std::back_inserter(measures), [&](const auto& measure) {
      return rain && measure.metric.starts_with(metric);
    });

    Figure figure{.title = kind.title, .caption = kind.caption, .folded = !figures.empty()};
    bool cut = false;
    for (const auto& measure : measures) {
      const auto units = units_of(measure.channel);
      LineChart chart{
          .title = rain ? "At least " + measure.metric.substr(metric.size()) : long_name(measure),
          .x_label = "Lead (hours)",
          .y_label = kind.has_units ? fmt::format("{} ({})", kind.axis, units) : kind.axis,
          .x_ticks = lead_ticks(region.leads),
          .from_zero = kind.from_zero};
      for (const auto& curve : curves)
        chart.series.push_back(
            series(curve, measure, kind.has_units ? to_shown_units(measure.channel) : 1));
      cut = cut_runaways(chart.series, curves) || cut;
      if (std::ranges::any_of(chart.series, [](const Series& line) { return !line.x.empty(); })) {
        figure.panels.push_back(to_svg(chart));
      }
    }
    if (cut) figure.caption += " Values too large to draw beside the others are left out.";
    if (!figure.panels.empty()) figures.push_back(std::move(figure));
  }
  return figures;
}

}  // namespace australis::report
