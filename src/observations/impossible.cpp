#include "observations/impossible.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

namespace australis::observations {
namespace {

// With fewer values, or fewer different ones, a gap in a column says little.
constexpr int64_t kFewestValues = 30;
constexpr int64_t kFewestDistinct = 8;
// The wettest day on record had 1,825 mm. Some files count in tenths of a millimetre.
constexpr float kMostRain = 1900;
constexpr float kMostRainInTenths = 10 * kMostRain;

struct Entry {
  float value = 0;
  int64_t count = 0;
  int64_t digits = 0;
  int64_t decimals = 0;
  bool looks_like_code = false;  // 99, 99.99, 999.8, 8888 and -9 do.
};

Entry describe(float value, int64_t count) {
  auto digits = fmt::format("{}", std::abs(value));
  const auto point = digits.find('.');
  const int64_t decimals = point == std::string::npos ? 0 : std::ssize(digits) - point - 1;
  std::erase(digits, '.');
  const auto run = std::min(digits.find_first_not_of(digits[0]), digits.size());
  const bool nines =
      digits[0] == '9' && (run == digits.size() || (run >= 3 && run + 1 == digits.size()));
  const bool others = (digits[0] == '8' || digits[0] == '7') && run == digits.size() && run >= 3;
  return {value, count, std::ssize(digits), decimals,
          (nines && (value > 10 || value < -1)) || (others && std::abs(value) > 10)};
}

// The span of the values that are taken for weather.
struct Range {
  double low = 0;
  double high = 0;

  double width() const { return high - low; }
  double gap_to(double value) const { return std::max({value - high, low - value, 0.0}); }
};

// The more often a value recurs, the less far out it must lie. Amounts have long tails, so one
// storm may be any multiple of all the others.
bool is_far_out(const Entry& entry, const Range& rest, Shape shape) {
  const double widths = rest.gap_to(entry.value) / rest.width();
  if (shape == Shape::other) return widths > (entry.count > 1 ? 1 : 10);
  if (entry.value < rest.low) return false;
  const bool beyond_record = shape == Shape::rain && entry.value > kMostRain;
  return (entry.count >= 10 && widths > 1) || ((entry.count > 2 || beyond_record) && widths > 3);
}

// Grows the range from the middle outwards, nearest value first, so that one code cannot hide
// another. `entries` are in order.
std::set<float> find_far_out(std::span<const Entry> entries, Shape shape) {
  constexpr int64_t kMostCodes = 4;  // At each end.
  const auto size = std::ssize(entries);
  const auto ends = std::min(kMostCodes, (size - kFewestDistinct) / 2);
  if (ends <= 0) return {};
  std::set<float> found;
  Range rest{entries[ends].value, entries[size - 1 - ends].value};
  for (int64_t below = ends - 1, above = size - ends; below >= 0 || above < size;) {
    const bool down = above == size || (below >= 0 && rest.gap_to(entries[below].value) <
                                                          rest.gap_to(entries[above].value));
    const auto& entry = entries[down ? below-- : above++];
    if (is_far_out(entry, rest, shape)) {
      found.insert(entry.value);
    } else {
      (down ? rest.low : rest.high) = entry.value;
    }
  }
  return found;
}

// Whether a value is far commoner than any of the nearest others.
bool is_spike(const Entry& entry, std::span<const Entry> rest) {
  constexpr int64_t kNearest = 10;  // On each side.
  constexpr int64_t kFactor = 10;
  const auto at = std::ranges::lower_bound(rest, entry.value, {}, &Entry::value) - rest.begin();
  return std::all_of(rest.begin() + std::max<int64_t>(at - kNearest, 0),
                     rest.begin() + std::min<int64_t>(at + kNearest, std::ssize(rest)),
                     [&](const Entry& other) { return entry.count >= kFactor * other.count; });
}

int64_t total(std::span<const Entry> entries) {
  int64_t sum = 0;
  for (const auto& entry : entries) sum += entry.count;
  return sum;
}

// A value that looks like a code needs less against it than one that does not.
bool is_code(const Entry& entry, std::span<const Entry> rest, Shape shape) {
  const double size = std::abs(entry.value);
  const bool is_short = size < 100 && entry.digits < 4;  // As 99.9 is, which is often weather.
  if (rest.empty()) return !is_short;
  const bool finer = entry.decimals > std::ranges::max(rest, {}, &Entry::decimals).decimals;
  if (finer && std::ssize(rest) >= kFewestDistinct) return true;
  // Humidity piles up at 99 and visibility at 9999, but no amount or pressure has a favourite.
  if ((shape != Shape::other || entry.value == 999.9F) && is_spike(entry, rest)) return true;

  const Range range{rest.front().value, rest.back().value};
  const double gap = range.gap_to(entry.value);
  if (shape != Shape::other) {
    if (entry.digits >= 4 && !is_short) return gap > 0;
    return gap > range.width() * (is_short && entry.count < 3 ? 4 : 0.5);
  }
  if (entry.value < 0 && range.low >= 0 && entry.count > 1) return true;
  if (total(rest) < kFewestValues) return size > 5 * std::max(-range.low, range.high);
  // The second bound keeps a cyclone's 999.9 hPa among the tropics' steady pressures.
  return gap > range.width() / 2 && gap > size / 20;
}

}  // namespace

bool looks_like_amount(const Tally& tally) {
  int64_t zeros = 0;
  int64_t positive = 0;
  for (const auto& [value, count] : tally) (value > 0 ? positive : zeros) += value < 0 ? 0 : count;
  // Codes give an amount a few different negative values, but a temperature has many.
  const auto below = std::distance(tally.begin(), tally.lower_bound(0));
  const auto above = std::distance(tally.upper_bound(0), tally.end());
  return zeros > 0 && 4 * zeros >= positive && above >= 5 * below;
}

std::set<float> find_impossible(const Tally& tally, Shape shape) {
  std::set<float> found;
  std::vector<Entry> rest;
  std::vector<Entry> suspects;
  for (const auto& [value, count] : tally) {
    if ((shape != Shape::other && value < 0) ||
        (shape == Shape::rain && value > kMostRainInTenths)) {
      found.insert(value);
    } else {
      const auto entry = describe(value, count);
      (entry.looks_like_code ? suspects : rest).push_back(entry);
    }
  }
  if (total(rest) >= kFewestValues) found.merge(find_far_out(rest, shape));
  std::erase_if(rest, [&](const Entry& entry) { return found.contains(entry.value); });
  for (const auto& entry : suspects) {
    if (is_code(entry, rest, shape)) found.insert(entry.value);
  }
  return found;
}

}  // namespace australis::observations
