#include "score/sums.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <numbers>

#include "australis/core/error.h"
#include "australis/core/variables.h"

namespace australis::score {
namespace {

constexpr double kMetresPerMillimetre = 1e-3;

// Without a temporary of the fields' size.
at::Tensor squared_row_sums(const at::Tensor& fields) {
  return at::linalg_vector_norm(fields, 2, -1).square_();
}

// Lays a source's own channels over the analysis.
at::Tensor complete(const at::Tensor& state, const Layout& layout,
                    const std::vector<Channel>& channels, const at::Tensor& analysis) {
  const auto own = layout.channels();
  std::vector<at::Tensor> fields = analysis.unbind(1);
  for (size_t i = 0; i < channels.size(); ++i) {
    const auto found = std::ranges::find(own, channels[i]);
    if (found != own.end()) fields[i] = state.select(1, found - own.begin());
  }
  return at::stack(fields, 1);
}

}  // namespace

std::optional<int64_t> rain_channel(const Layout& layout) {
  const auto found = std::ranges::find(layout.surface, catalogue().precipitation().name);
  if (found == layout.surface.end()) return std::nullopt;
  return found - layout.surface.begin();
}

int64_t states_at_once(const data::Dataset& dataset) {
  constexpr int64_t kValues = int64_t{1} << 25;
  const auto& grid = dataset.grid();
  return std::clamp<int64_t>(kValues / (dataset.layout().size() * grid.rows() * grid.columns()), 1,
                             32);
}

std::span<const Time> take(std::span<const Time>& rest, int64_t count) {
  const auto taken = rest.first(std::min<size_t>(count, rest.size()));
  rest = rest.subspan(taken.size());
  return taken;
}

std::vector<Hours> leads_of(const SourceFacts& source, std::span<const Hours> leads) {
  std::vector<Hours> own;
  std::ranges::copy_if(leads, std::back_inserter(own),
                       [&](Hours lead) { return lead % source.step == Hours(0); });
  return own;
}

at::Tensor Batch::after(const at::Tensor& by_time, Hours offset) const {
  std::vector<int64_t> places;
  for (const auto start : starts) {
    const auto found = std::ranges::lower_bound(times, start + offset);
    if (found == times.end() || *found != start + offset) {
      fail("Scoring holds no analysis for {}. A source must state its history.",
           to_string(start + offset));
    }
    places.push_back(found - times.begin());
  }
  const auto count = std::ssize(places);
  if (places.back() - places.front() + 1 == count) return by_time.narrow(0, places.front(), count);
  std::vector<at::Tensor> entries;
  entries.reserve(count);
  for (const auto place : places) entries.push_back(by_time[place]);
  return at::stack(entries);
}

at::Tensor SumsLayout::of(const at::Tensor& sums, Moment moment) const {
  const auto count = std::ssize(channels);
  return sums.narrow(-1, static_cast<int64_t>(moment) * count, count);
}

at::Tensor SumsLayout::of(const at::Tensor& sums, Event event) const {
  const auto count = std::ssize(rain_thresholds);
  return sums.narrow(-1, moments() * std::ssize(channels) + static_cast<int64_t>(event) * count,
                     count);
}

at::Tensor SumsLayout::map_fields(const at::Tensor& states) const {
  std::vector<at::Tensor> fields{states.narrow(-3, 0, 0)};
  for (const auto channel : maps) fields.push_back(states.narrow(-3, channel, 1));
  return at::cat(fields, -3);
}

at::Tensor SumsLayout::shrink(const at::Tensor& fields) const {
  if (maps.empty()) return at::empty({fields.size(0), 0, map_rows, map_columns}, fields.options());
  if (fields.size(-2) == map_rows && fields.size(-1) == map_columns) return fields;
  return at::adaptive_avg_pool2d(fields, {map_rows, map_columns});
}

SumAccumulator::SumAccumulator(SumsLayout layout, const Grid& region, at::Device device)
    : layout_(std::move(layout)) {
  const auto cosines = (at::tensor(region.latitudes) * (std::numbers::pi / 180)).cos();
  weights_ = (cosines / (cosines.sum() * region.columns())).to(device);
  thresholds_ = (at::tensor(layout_.rain_thresholds) * kMetresPerMillimetre)
                    .view({std::ssize(layout_.rain_thresholds), 1, 1})
                    .to(device, at::kFloat);
}

at::Tensor SumAccumulator::area_mean(const at::Tensor& row_sums) const {
  return (row_sums * weights_).sum(-1);
}

at::Tensor SumAccumulator::anomaly_moments(const at::Tensor& anomaly) const {
  const auto means = area_mean(at::stack({squared_row_sums(anomaly), anomaly.sum(-1)}));
  return at::cat({means[0], (means[0] - means[1].square()).clamp_min_(0)}, 1);
}

at::Tensor SumAccumulator::rain_events(const at::Tensor& state, const at::Tensor& analysis) const {
  const auto rain = state.narrow(1, *layout_.rain, 1);
  const auto forecast = rain >= thresholds_;
  const auto analysed = analysis.narrow(1, *layout_.rain, 1) >= thresholds_;
  const auto shares = area_mean(at::cat({forecast, analysed, forecast & analysed}, 1).sum(-1));
  // NaN must not pass for a dry forecast.
  return shares + 0 * rain.sum({2, 3});
}

void SumAccumulator::prepare(const Batch& batch) {
  if (layout_.anomalies) analysed_moments_ = anomaly_moments(batch.analyses - batch.climate);
}

void SumAccumulator::begin(const Batch& batch) {
  records_ = at::zeros({std::ssize(batch.starts), layout_.sums_size() + 2 * layout_.maps_size()},
                       batch.analyses.options());
}

void SumAccumulator::add(const SourceFacts& source, const Batch& batch, Hours lead,
                         const at::Tensor& forecast) {
  const auto analysis = batch.after(batch.analyses, lead);
  auto state = forecast.to(analysis.device());
  if (source.layout) state = complete(state, *source.layout, layout_.channels, analysis);

  auto error = state - analysis;
  if (lead == layout_.map_lead) {
    const auto maps = at::cat({layout_.map_fields(error).square_(), layout_.map_fields(state)});
    const auto small = layout_.shrink(maps).flatten(1).chunk(2);
    records_.slice(1, layout_.sums_size()).copy_(at::cat(small, 1));
  }
  const auto signed_sums = error.sum(-1);
  const auto squares = squared_row_sums(error);
  std::vector sums{area_mean(at::cat({signed_sums, error.abs_().sum(-1), squares}, 1))};
  if (layout_.anomalies) {
    sums.push_back(anomaly_moments(at::sub_out(error, state, batch.after(batch.climate, lead))));
    sums.push_back(batch.after(analysed_moments_, lead));
  }
  if (!layout_.rain_thresholds.empty()) sums.push_back(rain_events(state, analysis));
  const auto place = std::ranges::find(layout_.leads, lead) - layout_.leads.begin();
  records_.narrow(1, place * layout_.width(), layout_.width()).copy_(at::cat(sums, 1));
}

SumAccumulator::Result SumAccumulator::finish() const {
  const auto host = records_.cpu();
  const auto kept = layout_.sums_size() + layout_.maps_size();
  return {host.slice(1, 0, kept), host[0].slice(0, kept)};
}

}  // namespace australis::score
