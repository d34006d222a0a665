#include <ATen/ATen.h>
#include <fmt/ranges.h>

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

// The RMSE of `model` over that of `rival`: (leads, headline fields). NaN where either has none.
at::Tensor error_ratios(const RegionScores& region, const ModelScores& model,
                        const ModelScores& rival) {
  std::vector<int64_t> columns;
  for (const auto& measure : region.headlines("rmse")) columns.push_back(*region.find(measure));
  return (model.values / rival.values).index_select(1, at::tensor(columns));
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

std::string verdict(const RegionScores& region) {
  const auto& model = region.models.front();
  const auto fields = region.headlines("rmse");
  const ModelScores* strongest = nullptr;
  double closest = 0;
  std::vector<std::string> defeats;
  for (const auto& rival : std::span(region.models).subspan(1)) {
    const auto ratios = error_ratios(region, model, rival);
    // The geometric mean, by which the order of two rivals does not depend on the model.
    const auto mean = ratios.log().nanmean().exp().item<double>();
    if (mean > closest) std::tie(strongest, closest) = std::pair(&rival, mean);
    std::vector<std::string> lost;
    for (int64_t field = 0; field < std::ssize(fields); ++field) {
      if (const auto leads = ratios.select(1, field).gt(1).sum().item<int64_t>(); leads > 0)
        lost.push_back(
            fmt::format("{} ({} of {} leads)", field_name(fields[field]), leads, ratios.size(0)));
    }
    if (!lost.empty())
      defeats.push_back(fmt::format(" {} is ahead in {}.", rival.name, fmt::join(lost, ", ")));
  }
  if (strongest == nullptr) return {};
  const auto change = std::isfinite(closest)
                          ? fmt::format("{:.1f}% {}", 100 * std::abs(closest - 1),
                                        closest <= 1 ? "lower" : "higher")
                          : "higher";
  return fmt::format(
      "The strongest baseline is {}: over these fields and all leads, the RMSE of {} is {}.{}",
      strongest->name, model.name, change, fmt::join(defeats, ""));
}

std::string summary(std::span<const RegionScores> regions) {
  std::string text;
  for (const auto& region : regions) {
    text += fmt::format("{}{}: {} start{} in {}\n", text.empty() ? "" : "\n", region.name,
                        region.starts.size(), region.starts.size() == 1 ? "" : "s",
                        to_string(Period{region.starts.front(), region.starts.back()}));
    text += aligned(summary_table(region));
    if (const auto sentence = verdict(region); !sentence.empty()) text += sentence + '\n';
    for (const auto& model : region.models) {
      for (const auto& caveat : model.caveats()) text += fmt::format("Note: {}.\n", caveat);
      if (model.diverged_starts > 0)
        text += fmt::format("  The first: {}.\n", model.first_divergence);
    }
  }
  return text;
}

}  // namespace australis::score
