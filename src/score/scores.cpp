#include "australis/score/scores.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "australis/core/variables.h"
#include "australis/forecast/boundary.h"
#include "score/intervals.h"

namespace australis::score {
namespace {

Comparison compare(const RegionScores& region, const ModelScores& model,
                   const RegionScores& reference_region, const ModelScores& reference) {
  const auto difference = model.values - reference.values;
  const auto half_width = region.starts == reference_region.starts
                              ? margin(model.fluctuations - reference.fluctuations)
                              : at::full_like(difference, NAN);
  return {&region, &model, &reference_region, &reference, difference, half_width};
}

}  // namespace

std::vector<std::string> ModelScores::caveats() const {
  std::vector<std::string> all;
  if (training_starts > 0) {
    all.push_back(fmt::format("{} is scored on its training dates in {} start{}, which flatters it",
                              name, training_starts, training_starts == 1 ? "" : "s"));
  }
  if (future_analyses) {
    all.push_back(fmt::format("{} {}", name, forecast::kFutureAnalysesNote));
  }
  for (const auto& note : notes) all.push_back(fmt::format("{} {}", name, note));
  if (diverged_starts > 0) {
    all.push_back(fmt::format("{} diverged in {} start{}", name, diverged_starts,
                              diverged_starts == 1 ? "" : "s"));
  }
  return all;
}

std::optional<int64_t> RegionScores::find(const Measure& measure) const {
  const auto found = std::ranges::find(measures, measure);
  if (found == measures.end()) return std::nullopt;
  return found - measures.begin();
}

std::vector<Comparison> comparisons(std::span<const RegionScores> regions) {
  std::vector<Comparison> all;
  for (const auto& region : regions) {
    for (const auto& reference : std::span(region.models).subspan(1)) {
      all.push_back(compare(region, region.models.front(), region, reference));
    }
  }
  for (const auto& region : regions) {
    const auto& home = regions.front();
    if (&region == &home || region.leads != home.leads || region.measures != home.measures)
      continue;
    all.push_back(compare(region, region.models.front(), home, home.models.front()));
  }
  return all;
}

std::vector<Channel> headline_channels(std::span<const Channel> channels) {
  const Channel usual[]{{"2t"},     {"10u"},    {"msl"},    {catalogue().precipitation().name},
                        {"z", 500}, {"t", 850}, {"u", 850}, {"q", 700}};
  std::vector<Channel> chosen;
  for (const auto& wanted : usual) {
    const Channel* nearest = nullptr;
    const auto distance = [&](const Channel& channel) {
      return std::abs(channel.level - wanted.level);
    };
    for (const auto& channel : channels) {
      if (channel.variable != wanted.variable) continue;
      if (nearest == nullptr || distance(channel) < distance(*nearest)) nearest = &channel;
    }
    if (nearest != nullptr) chosen.push_back(*nearest);
  }
  if (chosen.empty() && !channels.empty()) chosen.push_back(channels.front());
  return chosen;
}

}  // namespace australis::score
