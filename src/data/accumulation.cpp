#include "data/accumulation.h"

#include <algorithm>

namespace australis::data {
namespace {

std::span<const Entry> ending_at(std::span<const Entry> entries, const Stamp& stamp) {
  return std::ranges::equal_range(entries, stamp, {}, &Entry::stamp);
}

std::span<const Entry> beginning_at(std::span<const Entry> entries, Time since) {
  return std::ranges::equal_range(entries, since, {}, &Entry::since);
}

}  // namespace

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
