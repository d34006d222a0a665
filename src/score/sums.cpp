#include "score/sums.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <numbers>

#include "australis/core/error.h"
#include "australis/core/variables.h"
#include "score/ensemble.h"

namespace australis::score {
namespace {

constexpr double kMetresPerMillimetre = 1e-3;

// Without a temporary of the fields' size.
at::Tensor squared_row_sums(const at::Tensor& fields) {
  return at::linalg_vector_norm(fields, 2, -1).square_();
}

at::Tensor block(const at::Tensor& sums, auto number, size_t size) {
  return sums.narrow(-1, static_cast<int64_t>(number) * static_cast<int64_t>(size),
                     static_cast<int64_t>(size));
}

// Lays a source's own channels (starts, members, channels, rows, columns) over the analysis.
at::Tensor complete(const at::Tensor& state, const Layout& layout,
                    const std::vector<Channel>& channels, const at::Tensor& analysis) {
  const auto own = layout.channels();
  std::vector<at::Tensor> fields =
      analysis.unsqueeze(1).expand({-1, state.size(1), -1, -1, -1}).unbind(2);
  for (size_t i = 0; i < channels.size(); ++i) {
    const auto found = std::ranges::find(own, channels[i]);
    if (found != own.end()) fields[i] = state.select(2, found - own.begin());
  }
  return at::stack(fields, 2);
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

at::Tensor by_start(const at::Tensor& rows, int64_t members) {
  return members > 1 ? rows.unflatten(0, {-1, members}) : rows;
}

std::vector<std::string> first_of_each_start(std::span<const std::string> faults, int64_t members) {
  std::vector<std::string> first(faults.size() / members);
  for (size_t i = 0; i < faults.size(); ++i) {
    if (first[i / members].empty()) first[i / members] = faults[i];
  }
  return first;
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

int64_t SumsLayout::size_of(Part part) const {
  const int64_t bins = members > 1 ? members + 1 : 0;
  const std::array sizes{(anomalies ? 7 : 3) * std::ssize(channels),
                         4 * std::ssize(rain_thresholds),
                         int64_t{rain ? 1 : 0},
                         (members > 1 ? 3 : 0) * std::ssize(channels),
                         std::ssize(ranked) * bins,
                         2 * std::ssize(rain_thresholds) * bins};
  return sizes.at(static_cast<size_t>(part));
}

int64_t SumsLayout::offset_of(Part part) const {
  int64_t offset = 0;
  for (int earlier = 0; earlier < static_cast<int>(part); ++earlier)
    offset += size_of(static_cast<Part>(earlier));
  return offset;
}

int64_t SumsLayout::width() const {
  return offset_of(Part::reliability) + size_of(Part::reliability);
}

at::Tensor SumsLayout::of(const at::Tensor& sums, Part part) const {
  return sums.narrow(-1, offset_of(part), size_of(part));
}

at::Tensor SumsLayout::of(const at::Tensor& sums, Moment moment) const {
  return block(sums, moment, channels.size());
}

at::Tensor SumsLayout::of(const at::Tensor& sums, Event event) const {
  return block(of(sums, Part::events), event, rain_thresholds.size());
}

at::Tensor SumsLayout::of(const at::Tensor& sums, Spread spread) const {
  return block(of(sums, Part::spread), spread, channels.size());
}

at::Tensor SumsLayout::ranks(const at::Tensor& sums) const {
  return of(sums, Part::ranks).unflatten(-1, {std::ssize(ranked), members + 1});
}

at::Tensor SumsLayout::reliability(const at::Tensor& sums) const {
  return of(sums, Part::reliability).unflatten(-1, {2, std::ssize(rain_thresholds), members + 1});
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

void SumAccumulator::add_rain(const at::Tensor& sums, const at::Tensor& members,
                              const at::Tensor& analysis) const {
  const auto rain = members.narrow(2, *layout_.rain, 1);
  const auto analysed_rain = analysis.narrow(1, *layout_.rain, 1);
  layout_.of(sums, SumsLayout::Part::analysed_rain).copy_(area_mean(analysed_rain.sum(-1)));
  if (layout_.rain_thresholds.empty()) return;
  const int64_t size = members.size(1);
  const auto count = (rain >= thresholds_).sum(1, false, at::kFloat);
  const auto chance = count / size;
  const auto analysed = (analysed_rain >= thresholds_).to(at::kFloat);
  const auto variance = count * (1 - chance) / std::max<int64_t>(size - 1, 1);
  const auto shares =
      area_mean(at::cat({chance, analysed, chance * analysed, variance}, 1).sum(-1));
  // NaN must not pass for a dry forecast.
  layout_.of(sums, SumsLayout::Part::events).copy_(shares + 0 * rain.sum({1, 3, 4}));
  if (size == 1) return;
  const auto table = layout_.reliability(sums).narrow(-1, 0, size + 1);
  const auto cells = weights_.unsqueeze(1).expand_as(count);
  table.select(1, 0).copy_(histogram(count, cells, size + 1));
  table.select(1, 1).copy_(histogram(count, cells * analysed, size + 1));
}

void SumAccumulator::add_spread(const at::Tensor& sums, const at::Tensor& members,
                                const at::Tensor& analysis) const {
  const int64_t size = members.size(1);
  const auto errors = members - analysis.unsqueeze(1);
  layout_.of(sums, Spread::crps).copy_(area_mean(crps_row_sums(errors)));
  const auto of_area = area_mean(errors.sum(-1)).unsqueeze(-1);
  layout_.of(sums, Spread::crps_of_area_mean).copy_(crps_row_sums(of_area));
  if (size == 1) return;
  const auto squares = squared_row_sums(errors - errors.mean(1, true)).sum(1);
  layout_.of(sums, Spread::variance).copy_(area_mean(squares) * (size + 1) / (size * (size - 1)));
  const auto ranked = errors.index_select(2, at::tensor(layout_.ranked).to(errors.device()));
  layout_.ranks(sums).narrow(-1, 0, size + 1).copy_(rank_shares(ranked, weights_));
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
  auto members = (source.members > 1 ? forecast : forecast.unsqueeze(1)).to(analysis.device());
  if (source.layout) members = complete(members, *source.layout, layout_.channels, analysis);
  const auto state = source.members > 1 ? members.mean(1) : members.squeeze(1);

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
  const auto place = std::ranges::find(layout_.leads, lead) - layout_.leads.begin();
  const auto own = records_.narrow(1, place * layout_.width(), layout_.width());
  layout_.of(own, SumsLayout::Part::moments).copy_(at::cat(sums, 1));
  if (layout_.rain) add_rain(own, members, analysis);
  if (layout_.members > 1) add_spread(own, members, analysis);
}

SumAccumulator::Result SumAccumulator::finish() const {
  const auto host = records_.cpu();
  const auto kept = layout_.sums_size() + layout_.maps_size();
  return {host.slice(1, 0, kept), host[0].slice(0, kept)};
}

}  // namespace australis::score
