#include "australis/forecast/climate.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <algorithm>

namespace australis::forecast {
namespace {

using at::Tensor;
using model::ChannelClimate;

constexpr int64_t kFewestCells = 8;  // A side. In less, one storm is the whole region.

// The largest median of second differences along seven rows: three at each edge, and the middle.
Tensor row_roughness(const Tensor& fields) {
  const int64_t size = fields.size(2);
  const auto rows =
      at::tensor(std::vector<int64_t>{1, 2, 3, size / 2, size - 4, size - 3, size - 2})
          .to(fields.device());
  const auto line = fields.index_select(2, rows);
  const auto across =
      fields.index_select(2, rows - 1) + fields.index_select(2, rows + 1) - 2 * line;
  const auto bend = at::maximum(across.slice(3, 1, -1).abs(), line.diff(2, 3).abs());
  return std::get<0>(bend.median(3)).amax(2);
}

// (states, channels, 2) on the CPU: the median and the roughness.
Tensor measure(const Tensor& fields) {
  const auto thinned = [](const Tensor& values, int64_t axis) {
    return values.slice(axis, 0, std::nullopt, std::max<int64_t>(values.size(axis) / 16, 1));
  };
  const auto median = std::get<0>(thinned(thinned(fields, 2), 3).flatten(2).median(2));
  const auto roughness = at::maximum(row_roughness(fields), row_roughness(fields.transpose(2, 3)));
  return at::stack({median, roughness}, 2).cpu();
}

void widen(ChannelClimate& seen, at::TensorAccessor<float, 1> measures) {
  seen = {std::min<double>(seen.lowest, measures[0]), std::max<double>(seen.highest, measures[0]),
          std::max<double>(seen.roughness, measures[1])};
}

// How far the weather may take a region's median beyond all that training saw. Pressure and wind
// leave room for a cyclone that fills a small region, and `t` for a stratospheric warming.
const std::map<std::string, double> kLeeway{{"2t", 12},   {"10u", 30}, {"10v", 30},
                                            {"msl", 5e3}, {"z", 5e3},  {"u", 50},
                                            {"v", 50},    {"t", 20},   {"q", 0.012}};

std::optional<std::string> judge(const Channel& channel, const ChannelClimate& seen,
                                 bool whole_year, at::TensorAccessor<float, 1> measures) {
  const auto units = variable(channel.variable).units;
  const double leeway = std::max(kLeeway.at(channel.variable), (seen.highest - seen.lowest) / 2) *
                        (whole_year ? 1 : 1.5);
  if (measures[0] < seen.lowest - leeway || measures[0] > seen.highest + leeway) {
    return fmt::format(
        "has a median of {:g} {} in {}, where the region's training data kept within {:g} to {:g}",
        measures[0], units, to_string(channel), seen.lowest, seen.highest);
  }
  // A model's own patches show on fields that are very smooth, so the limit has a floor.
  const double limit =
      4 * seen.roughness + published_statistics(channel.variable, channel.level).scale / 2;
  if (measures[1] > limit) {
    return fmt::format(
        "rings in {}: it bends by {:.3g} {} from cell to cell along half an edge or more, where "
        "the region's training data reached {:.3g}",
        to_string(channel), measures[1], units, seen.roughness);
  }
  return std::nullopt;
}

}  // namespace

void extend_climate(model::Climate& climate, const Tensor& states, const Layout& layout) {
  if (std::min(states.size(2), states.size(3)) < kFewestCells) return;
  const auto measures = measure(states);
  const auto values = measures.accessor<float, 3>();
  const auto channels = layout.channels();
  for (int64_t channel = 0; channel < std::ssize(channels); ++channel) {
    if (!kLeeway.contains(channels[channel].variable)) continue;
    auto& seen = climate.channels[to_string(channels[channel])];
    for (int64_t state = 0; state < values.size(0); ++state) widen(seen, values[state][channel]);
  }
}

std::optional<std::string> find_outside_climate(const Tensor& states, const Layout& layout,
                                                const model::Climate& climate,
                                                const std::function<Tensor()>& initial,
                                                std::span<const Time> starts, Hours lead) {
  if (climate.channels.empty()) return std::nullopt;
  const auto measures = measure(states);
  const auto values = measures.accessor<float, 3>();
  const auto channels = layout.channels();
  Tensor at_start;
  for (int64_t channel = 0; channel < std::ssize(channels); ++channel) {
    const auto known = climate.channels.find(to_string(channels[channel]));
    if (known == climate.channels.end()) continue;
    for (int64_t start = 0; start < values.size(0); ++start) {
      const auto fault_against = [&](const ChannelClimate& seen) {
        return judge(channels[channel], seen, climate.whole_year, values[start][channel]);
      };
      const auto fault = fault_against(known->second);
      if (!fault) continue;
      // The start may lie in a season, or an extreme, that training never saw.
      if (!at_start.defined()) at_start = measure(initial());
      auto seen = known->second;
      widen(seen, at_start.accessor<float, 3>()[start][channel]);
      if (!fault_against(seen)) continue;
      return fmt::format("after {} hours, the forecast from {} {}", lead.count(),
                         to_string(starts[start]), *fault);
    }
  }
  return std::nullopt;
}

}  // namespace australis::forecast
