#include "data/trends.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/planes.h"

namespace australis::data {
namespace {

constexpr size_t kShortestStretch = 96;
constexpr size_t kMostStretches = 8;
constexpr int64_t kRisesPerReset = 5;  // At least this many, if the resets keep no rhythm.
constexpr int64_t kEnoughFalls = 6;
constexpr int64_t kEnoughSteps = 50;  // Two days of hours, so that two daily resets are seen.

// Whether the falls come only at multiples of some period longer than a step.
bool keep_a_rhythm(const std::vector<Succession>& falls) {
  int64_t period = 0;
  for (const auto& fall : falls)
    period = std::gcd(period, (fall.after.stamp.valid - falls.front().after.stamp.valid).count());
  return period == 0 || Time::duration(period) > falls.front().step();
}

void note(Trend& trend, const Succession& succession, std::span<const float> before,
          std::span<const float> after, double resolution) {
  float least = INFINITY;
  float most = 0;
  float rise = 0;
  float fall = 0;
  for (size_t i = 0; i < before.size(); ++i) {
    // With a NaN as their second argument, these return their first.
    least = std::min(least, before[i]);
    most = std::max(most, before[i]);
    rise = std::max(rise, after[i] - before[i]);
    fall = std::max(fall, before[i] - after[i]);
  }
  // GRIB packs each field anew, to a step that follows its largest value.
  const double noise = 1.5 * resolution + 2e-3 * (most + rise);
  if (most <= noise) return;
  if (fall > noise) {
    trend.falls.push_back(succession);
  } else if (rise > noise) {
    ++trend.rises;
  } else if (most - least > noise) {
    ++trend.holds;
  }
}

Trend read_trend(std::span<const Succession> successions, const Series& series, const Grid& grid) {
  Trend trend;
  const Entry* last = nullptr;
  std::vector<float> after;
  for (const auto& succession : successions) {
    const Part& part = series.parts[succession.after.part];
    const auto read = [&](const Entry& entry) {
      return read_plane(series.parts[entry.part], entry.position, grid);
    };
    const bool follows = last != nullptr && last->stamp == succession.before.stamp;
    const auto before = follows ? std::move(after) : read(succession.before);
    after = read(succession.after);
    last = &succession.after;
    note(trend, succession, before, after, part.field->resolution * part.conversion.scale);
    const auto falls = std::ssize(trend.falls);
    if ((falls >= kEnoughFalls && !trend.shows_totals(0)) ||
        trend.rises + trend.holds + falls >= kEnoughSteps)
      break;
  }
  return trend;
}

}  // namespace

bool Trend::shows_totals(int64_t fewest_rises) const {
  // A total stays as it is while no rain falls.
  const int64_t steady = rises > 0 ? rises + holds : 0;
  return steady >= fewest_rises &&
         (keep_a_rhythm(falls) || steady >= kRisesPerReset * std::ssize(falls));
}

std::vector<Trend> sample_trends(std::span<const Succession> successions, const Series& series,
                                 const Grid& grid) {
  if (successions.empty()) return {};
  const bool remote = series.parts[successions.front().after.part].field->connections > 0;
  const size_t count =
      remote ? 1 : std::clamp<size_t>(successions.size() / kShortestStretch, 1, kMostStretches);
  std::vector<Trend> trends;
  for (size_t i = 0; i < count; ++i) {
    const size_t first = i * successions.size() / count;
    const size_t size = (i + 1) * successions.size() / count - first;
    trends.push_back(
        read_trend(successions.subspan(first, remote ? std::min(size, kShortestStretch) : size),
                   series, grid));
  }
  return trends;
}

}  // namespace australis::data
