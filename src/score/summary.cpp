#include <ATen/ATen.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "australis/core/table.h"
#include "australis/core/variables.h"
#include "australis/score/scores.h"

namespace australis::score {
namespace {

std::string describe_change(const Comparison& pair, int64_t lead, int64_t measure) {
  const auto entry = [&](const at::Tensor& values) { return values[lead][measure].item<double>(); };
  const double scale = 100 / entry(pair.reference->values);
  const double change = scale * entry(pair.difference);
  if (!std::isfinite(change)) return "-";
  const double margin = scale * entry(pair.margin);
  return fmt::format("{:+.1f}%", change) +
         (std::isfinite(margin) ? fmt::format(" ± {:.1f}", margin) : "");
}

}  // namespace

std::vector<Measure> RegionScores::headlines(const std::string& metric) const {
  std::vector<Channel> channels;
  for (const auto& measure : measures) {
    if (measure.metric == metric) channels.push_back(measure.channel);
  }
  std::vector<Measure> chosen;
  for (const auto& channel : headline_channels(channels)) {
    const Measure wind{channel, "vector_rmse"};
    chosen.push_back(metric == "rmse" && find(wind) ? wind : Measure{channel, metric});
  }
  return chosen;
}

std::string field_name(const Measure& measure) {
  if (measure.metric != "vector_rmse") return to_string(measure.channel);
  return measure.channel.level == 0 ? "10 m wind"
                                    : fmt::format("wind at {} hPa", measure.channel.level);
}

Table summary_table(const RegionScores& region) {
  const auto pairs = comparisons({&region, 1});
  Table table{{"RMSE", "lead"}};
  for (const auto& model : region.models) table[0].push_back(model.name);
  if (!pairs.empty()) table[0].push_back("against " + pairs[0].reference->name);
  for (const auto& measure : region.headlines("rmse")) {
    const auto column = *region.find(measure);
    for (const auto lead : std::set<int64_t>{0, std::ssize(region.leads) - 1}) {
      auto& row = table.emplace_back();
      row = {fmt::format("{} ({})", field_name(measure), variable(measure.channel.variable).units),
             fmt::format("{} h", region.leads[lead].count())};
      for (const auto& model : region.models) {
        const bool defined = model.defined[lead][column].item<bool>();
        row.push_back(defined ? fmt::format("{:.4g}", model.values[lead][column].item<double>())
                              : "-");
      }
      if (!pairs.empty()) row.push_back(describe_change(pairs[0], lead, column));
    }
  }
  return table;
}

std::string summary(std::span<const RegionScores> regions) {
  std::string text;
  for (const auto& region : regions) {
    text += fmt::format("{}{}: {} start{} in {}\n", text.empty() ? "" : "\n", region.name,
                        region.starts.size(), region.starts.size() == 1 ? "" : "s",
                        to_string(Period{region.starts.front(), region.starts.back()}));
    text += aligned(summary_table(region));
    for (const auto& model : region.models) {
      for (const auto& caveat : model.caveats()) text += fmt::format("Note: {}.\n", caveat);
      if (model.diverged_starts > 0)
        text += fmt::format("  The first: {}.\n", model.first_divergence);
    }
  }
  return text;
}

}  // namespace australis::score
