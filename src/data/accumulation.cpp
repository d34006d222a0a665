#include "data/accumulation.h"

#include <algorithm>
#include <cmath>

namespace australis::data {
namespace {

// ERA5's precipitation comes hour by hour from short forecasts at 06 and 18 UTC.
bool like_era5(const formats::Record& record) {
  const auto hour = record.start - std::chrono::floor<std::chrono::days>(record.start);
  const auto lead = record.valid - record.start;
  return lead == Hours(0) || (lead <= Hours(18) && (hour == Hours(6) || hour == Hours(18)));
}

std::span<const Entry> ending_at(std::span<const Entry> entries, const Stamp& stamp) {
  return std::ranges::equal_range(entries, stamp, {}, &Entry::stamp);
}

std::span<const Entry> beginning_at(std::span<const Entry> entries, Time since) {
  return std::ranges::equal_range(entries, since, {}, &Entry::since);
}

}  // namespace

std::vector<Time> accumulation_starts(const formats::Field& field) {
  const auto& records = *field.records;
  const auto& latitudes = field.axes->latitudes;
  const bool hourly = std::ranges::all_of(records, like_era5);
  // ERA5-Land, at 0.1 degrees, looks the same but for its grid, and counts from midnight.
  const bool too_fine = latitudes.size() > 1 && std::abs(latitudes[1] - latitudes[0]) < 0.2;
  std::vector<Time> starts;
  starts.reserve(records.size());
  for (const auto& record : records) {
    if (record.since != formats::kNoTime) {
      starts.push_back(record.since);
    } else if (field.accumulation) {
      starts.push_back(record.valid - *field.accumulation);
    } else if (hourly) {
      starts.push_back(too_fine ? formats::kNoTime : record.valid - Hours(1));
    } else {
      starts.push_back(record.start);  // A forecast's running total.
    }
    const bool before_the_run = record.start < record.valid && starts.back() < record.start;
    if (before_the_run || starts.back() >= record.valid) starts.back() = formats::kNoTime;
  }
  return starts;
}

std::vector<Term> accumulation_terms(std::span<const Entry> entries, const Stamp& stamp,
                                     Hours length) {
  const Time first = stamp.valid - length;
  if (first < stamp.start) return {};
  std::vector<Term> terms;
  for (Time end = stamp.valid; end > first;) {
    const auto ending = ending_at(entries, {stamp.start, end});
    const auto longest = std::ranges::lower_bound(ending, first, {}, &Entry::since);
    if (longest != ending.end()) {
      terms.push_back({1, beginning_at(ending, longest->since)});
      end = longest->since;
      continue;
    }
    // The difference of two running totals, from the latest run that has both.
    for (auto total = ending.rbegin(); total != ending.rend(); ++total) {
      const auto earlier = beginning_at(ending_at(entries, {stamp.start, first}), total->since);
      if (earlier.empty()) continue;
      terms.push_back({1, beginning_at(ending, total->since)});
      terms.push_back({-1, earlier});
      return terms;
    }
    return {};
  }
  return terms;
}

}  // namespace australis::data
