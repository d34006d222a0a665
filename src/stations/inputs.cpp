#include "stations/inputs.h"

#include <ATen/ATen.h>

#include "stations/neighbours.h"

namespace australis::stations {
namespace {

using at::Tensor;

// Limits in standard deviations.
constexpr double kLargestDeparture = 6;
constexpr double kLargestMean = 2;
constexpr int64_t kSeasons = 36;
constexpr double kSeasonBlur = 2.5;  // Seasons.
// Days at the station's mean, added to every season so that one with few records says little.
constexpr double kPriorDays = 3;
// And days of the usual variance, added to every station.
constexpr double kPriorScaleDays = 20;

// (groups, features): sums over the `known` records. A last feature counts them.
Tensor sums_by(const Tensor& group_of, int64_t groups, const Tensor& days, const Tensor& known) {
  const auto slots = group_of.masked_fill(~known, groups);
  const auto sums = at::zeros({groups + 1, days.size(1)}).index_add_(0, slots, days);
  return at::cat({sums, slots.bincount({}, groups + 1).unsqueeze(1)}, 1).slice(0, 0, groups);
}

// A number's mean is over the days that have it.
Tensor means_of(const Tensor& sums, const Encoding& encoding, double prior_days) {
  const auto numbers = number_places(encoding);
  const auto features = sums.size(1) - 1;
  const auto counts = at::full({features}, features, at::kLong).index_copy(0, numbers, numbers + 1);
  return sums.slice(1, 0, features) / (sums.index_select(1, counts) + prior_days).clamp_min(1);
}

// (stations * kSeasons, features)
Tensor season_means(const Tensor& sums, const Encoding& encoding) {
  const auto seasons = at::arange(kSeasons, at::kFloat);
  const auto apart = (seasons.unsqueeze(1) - seasons).abs();
  const auto blur = (at::minimum(apart, kSeasons - apart) / kSeasonBlur).square().div(-2).exp();
  return means_of(blur.matmul(sums.unflatten(0, {-1, kSeasons})).flatten(0, 1), encoding,
                  kPriorDays);
}

// (records, window + 1): the days up to each record's own, and the day after.
Tensor days_around(const Records& records, int64_t window) {
  const auto no_day = records.size();
  const auto rows = at::full({records.size(), window + 1}, no_day, at::kLong);
  auto slots = rows.accessor<int64_t, 2>();
  for (int64_t row = 0; row < records.size(); ++row) {
    if (records.has_tomorrow(row)) slots[row][window] = row + 1;
    for (auto at = row; at >= 0 && records.stations[at] == records.stations[row]; --at) {
      const int64_t age = (records.days[row] - records.days[at]).count();
      if (age >= window) break;
      slots[row][window - 1 - age] = at;
    }
  }
  return rows;
}

}  // namespace

Tensor Inputs::batch(const Tensor& rows) const {
  return at::embedding(features, windows.index_select(0, rows));
}

Inputs make_inputs(const Records& records, const Encoding& encoding, InputOptions options,
                   Day test_from) {
  const auto count = std::ssize(records.station_names);
  const auto stations = at::tensor(records.stations);
  const auto seasons = stations * kSeasons;
  const auto known = at::empty({records.size()}, at::kBool);
  for (int64_t row = 0; row < records.size(); ++row) {
    seasons.data_ptr<int64_t>()[row] +=
        static_cast<int64_t>(time_of_year(records.days[row]) * kSeasons);
    known.data_ptr<bool>()[row] = records.days[row] < test_from;
  }

  // Numbers become departures from their station's mean, so that one far outside the source's
  // range, such as a highland station's pressure, still tells its weather.
  const auto days = encode_days(records, encoding);
  const auto numbers = number_places(encoding);
  const auto means = means_of(sums_by(stations, count, days, known), encoding, 0);
  const auto usual = means.index_select(1, numbers).index_select(0, stations);
  days.index_add_(1, numbers, usual * days.index_select(1, numbers + 1), -1);
  if (options.scales_by_station) {
    // A fall in pressure that is slight in the westerlies is a storm in the tropics.
    const auto sums = sums_by(stations, count, days.square(), known);
    const auto variances = (sums.index_select(1, numbers) + kPriorScaleDays) /
                           (sums.index_select(1, numbers + 1) + kPriorScaleDays);
    days.index_copy_(1, numbers,
                     days.index_select(1, numbers) * variances.rsqrt().index_select(0, stations));
  }
  days.clamp_(-kLargestDeparture, kLargestDeparture);

  const auto normals = season_means(sums_by(seasons, count * kSeasons, days, known), encoding);
  const auto presence = presence_places(encoding);
  const auto is_value = presence != at::arange(presence.size(0));
  const auto anomalies = (normals * is_value)
                             .index_select(0, seasons)
                             .mul_(days.index_select(1, presence))
                             .neg_()
                             .add_(days);
  const auto nearby = weather_nearby(records, encoding, anomalies, options.neighbours, test_from);

  const auto around = days_around(records, options.window);
  const auto first = records.size() + 1;
  const auto contexts = at::stack(
      {stations, count + seasons, count + normals.size(0) + at::arange(records.size())}, 1);
  return {at::cat({days, at::zeros({1, days.size(1)}), means.clamp(-kLargestMean, kLargestMean),
                   normals, nearby}),
          at::cat({around.slice(1, 0, -1), first + contexts}, 1), at::tensor(records.labels),
          around.select(1, -1).clone()};
}

}  // namespace australis::stations
