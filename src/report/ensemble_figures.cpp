#include <ATen/ATen.h>
#include <fmt/format.h>

#include "australis/core/variables.h"
#include "australis/report/chart.h"
#include "report/figures.h"

namespace australis::report {
namespace {

// One line for each model, so that each keeps its colour. `point` gives the height for so many
// members, of an ensemble that has the field.
std::vector<Series> by_members(
    const score::RegionScores& region, const Channel& field,
    const std::function<double(const score::ModelScores&, int64_t)>& point) {
  std::vector<Series> lines(region.models.size());
  for (size_t i = 0; const auto& model : region.models) {
    auto& line = lines[i++];
    if (model.members == 1 ||
        !model.defined[region.first_day()][*region.find({field, "crps"})].item<bool>())
      continue;
    line.name = model.name;
    for (int64_t count = 0; count <= model.members; ++count) {
      line.x.push_back(100 * static_cast<double>(count) / static_cast<double>(model.members));
      line.y.push_back(point(model, count));
    }
  }
  return lines;
}

bool has_points(const std::vector<Series>& lines) {
  return std::ranges::any_of(lines, [](const Series& line) { return !line.x.empty(); });
}

}  // namespace

Figure reliability_figure(const score::RegionScores& region) {
  const int64_t lead = region.first_day();
  Figure figure{
      .title = fmt::format("Reliability of rain's chances at {} h", region.leads[lead].count()),
      .caption =
          "How often a threshold was reached when it was given each chance. The diagonal is "
          "best, though few members flatten even a perfect ensemble's line. Chances that "
          "were almost never given are left out."};
  for (int64_t i = 0; i < std::ssize(region.rain_thresholds); ++i) {
    constexpr double kRarestShare = 1e-4;
    auto lines = by_members(region, {catalogue().precipitation().name},
                            [&](const score::ModelScores& model, int64_t count) {
                              const auto table = model.reliability.accessor<double, 4>()[lead];
                              return table[0][i][count] < kRarestShare
                                         ? NAN
                                         : 100 * table[1][i][count] / table[0][i][count];
                            });
    if (!has_points(lines)) continue;
    lines.push_back({"reliable", {0, 100}, {0, 100}});
    figure.panels.push_back(
        to_svg({.title = fmt::format("At least {} mm", region.rain_thresholds[i]),
                .x_label = "Forecast chance (%)",
                .y_label = "Reached (%)",
                .series = lines,
                .from_zero = true}));
  }
  return figure;
}

Figure rank_figure(const score::RegionScores& region) {
  const int64_t lead = region.first_day();
  Figure figure{
      .title = fmt::format("Rank histograms at {} h", region.leads[lead].count()),
      .caption =
          "Where the analysis falls among the members. Flat at 1 is best. High ends mean too "
          "little spread, a hump too much, and a slope a bias.",
      .folded = true};
  for (int64_t field = 0; field < std::ssize(region.ranked); ++field) {
    const auto lines = by_members(region, region.ranked[field],
                                  [&](const score::ModelScores& model, int64_t rank) {
                                    return model.ranks[lead][field][rank].item<double>() *
                                           static_cast<double>(model.members + 1);
                                  });
    if (!has_points(lines)) continue;
    figure.panels.push_back(to_svg({.title = long_name({region.ranked[field]}),
                                    .x_label = "Members below the analysis (%)",
                                    .y_label = "Frequency / expected",
                                    .series = lines,
                                    .from_zero = true}));
  }
  return figure;
}

}  // namespace australis::report
