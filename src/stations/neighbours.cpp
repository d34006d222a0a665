#include "stations/neighbours.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <map>

namespace australis::stations {
namespace {

using at::Tensor;

// Stations are compared on evenly spaced days, as many as fit, so that time is linear in their
// number.
constexpr int64_t kMostValues = int64_t{1} << 25;
constexpr int64_t kBlock = 256;  // Stations at a time.
// The weight of an imagined neighbour with normal weather, which drowns those that are barely
// alike.
constexpr double kPriorWeight = 0.3;

// (stations, any), of unit length, so that products are correlations.
Tensor histories(const Records& records, const Tensor& numbers, Day test_from) {
  std::map<Day, int64_t> places;
  for (const Day day : records.days) {
    if (day < test_from) places.try_emplace(day);
  }
  const auto stations = std::ssize(records.station_names);
  const auto stride = 1 + stations * std::ssize(places) * numbers.size(1) / kMostValues;
  int64_t days = 0;
  for (auto& [day, place] : places) place = days++;
  days = days / stride + 1;

  const auto table = at::zeros({stations, days * numbers.size(1)});
  for (int64_t row = 0; row < records.size(); ++row) {
    const auto found = places.find(records.days[row]);
    if (found == places.end() || found->second % stride != 0) continue;
    const auto slot = records.stations[row] * days + found->second / stride;
    std::copy_n(numbers.const_data_ptr<float>() + row * numbers.size(1), numbers.size(1),
                table.data_ptr<float>() + slot * numbers.size(1));
  }
  return table.div_(table.norm(2, 1, true).clamp_min(1e-10));
}

// Adds a neighbour's values to a station's sums, on the days that both have.
void add_shared_days(const Records& records, int64_t station, int64_t neighbour, float weight,
                     const Tensor& values, const Tensor& sums) {
  const auto rows_of = [&](int64_t which) {
    const auto [first, end] = std::ranges::equal_range(records.stations, which);
    return std::pair(first - records.stations.begin(), end - records.stations.begin());
  };
  const auto width = values.size(1);
  const float* from = values.const_data_ptr<float>();
  float* to = sums.data_ptr<float>();
  auto [other, other_end] = rows_of(neighbour);
  for (auto [row, end] = rows_of(station); row < end; ++row) {
    while (other < other_end && records.days[other] < records.days[row]) ++other;
    if (other == other_end || records.days[other] != records.days[row]) continue;
    for (int64_t i = 0; i < width; ++i) to[row * width + i] += weight * from[other * width + i];
  }
}

}  // namespace

Tensor weather_nearby(const Records& records, const Encoding& encoding, const Tensor& anomalies,
                      int64_t count, Day test_from) {
  auto sums = at::zeros(anomalies.sizes());
  count = std::min(count, std::ssize(records.station_names) - 1);
  if (count == 0) return sums;
  const auto all =
      histories(records, anomalies.index_select(1, number_places(encoding)), test_from);
  for (int64_t first = 0; first < all.size(0); first += kBlock) {
    const auto correlations = all.slice(0, first, first + kBlock).mm(all.t()).clamp_min_(0);
    correlations.diagonal(first).zero_();
    const auto [weights, neighbours] = correlations.topk(count, 1);
    for (int64_t i = 0; i < weights.numel(); ++i) {
      add_shared_days(records, first + i / count, neighbours.const_data_ptr<int64_t>()[i],
                      weights.const_data_ptr<float>()[i], anomalies, sums);
    }
  }
  // The weights themselves are dropped, as they would let the network tell the stations apart.
  const auto presence = presence_places(encoding);
  sums /= sums.index_select(1, presence).add_(kPriorWeight);
  return sums.index_fill_(1, presence, 0);
}

}  // namespace australis::stations
