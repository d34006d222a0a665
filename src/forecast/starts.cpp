#include "australis/forecast/starts.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "australis/core/error.h"
#include "australis/forecast/driver.h"

namespace australis::forecast {
namespace {

constexpr Hours kStartInterval{6};
constexpr Hours kDay{24};
constexpr size_t kFlawsLogged = 10;

bool is_at(Time time, const StartHours& hours) {
  const auto midnight = std::chrono::floor<std::chrono::days>(time);
  return std::ranges::any_of(hours, [&](Hours hour) { return time == midnight + hour; });
}

// The starts that a period asks for, whether the data holds them or not. Data for a 12-hour step
// may keep to some hours of the day, and is not taken to lack the others.
int64_t count_starts(const Period& period, const SampleSpan& span, std::span<const Time> held,
                     const StartHours& asked) {
  std::set<Time::duration> hours;
  for (const Time time : held) {
    if (is_at(time, asked)) hours.insert(time.time_since_epoch() % kDay);
  }
  auto [first, last] = period;
  if (span.within_period) {
    first += span.steps_before * span.step;
    last -= span.steps_after * span.step;
  }
  int64_t count = 0;
  for (Time start = std::chrono::floor<std::chrono::days>(first); start <= last;
       start += kStartInterval) {
    if (start >= first && hours.contains(start.time_since_epoch() % kDay)) ++count;
  }
  return count;
}

}  // namespace

std::vector<Time> SampleSpan::times(Time start) const {
  std::vector<Time> all;
  for (int64_t i = -steps_before; i <= steps_after; ++i) all.push_back(start + i * step);
  return all;
}

std::vector<Time> usable_starts(Frames& frames, const Period& period, const SampleSpan& span,
                                const StartHours& hours) {
  std::vector<int64_t> clock;
  for (const Hours hour : hours) clock.push_back(hour.count());
  const auto& held = frames.dataset().times();
  std::vector<Time> starts;
  std::set<Time> needed;
  for (const Time start : held) {
    if (!period.contains(start) || !is_at(start, hours)) continue;
    const auto times = span.times(start);
    if (span.within_period && !(period.contains(times.front()) && period.contains(times.back())))
      continue;
    if (std::ranges::all_of(times,
                            [&](Time time) { return std::ranges::binary_search(held, time); })) {
      starts.push_back(start);
      needed.insert(times.begin(), times.end());
    }
  }
  if (starts.empty()) {
    fail(
        "The period {} has no usable start. A start is at {:02} UTC, and needs data "
        "every {} hours from {} "
        "hours before it to {} hours after{}. The data holds {} times{}. Change the period or the "
        "steps, or add files.",
        to_string(period), fmt::join(clock, " or "), span.step.count(),
        span.steps_before * span.step.count(), span.steps_after * span.step.count(),
        span.within_period ? ", all within the period" : "", held.size(),
        held.empty() ? "" : ", from " + to_string(Period{held.front(), held.back()}));
  }
  if (const int64_t asked = count_starts(period, span, held, hours); asked > std::ssize(starts)) {
    spdlog::warn(
        "Skipping {} of {} starts in {}: they need times that the data lacks. It holds {} times, "
        "from {}.",
        asked - std::ssize(starts), asked, to_string(period), held.size(),
        to_string(Period{held.front(), held.back()}));
  }

  if (!frames.dataset().may_have_gaps()) return starts;

  std::set<Time> flawed;
  std::vector<std::string> flaws;
  const std::vector times(needed.begin(), needed.end());
  for (size_t i = 0; auto& summary : frames.summaries(times)) {
    const Time time = times[i++];
    if (summary.flaw.empty()) continue;
    flawed.insert(time);
    flaws.push_back(std::move(summary.flaw));
  }
  if (flaws.empty()) return starts;
  const auto spoiled = std::erase_if(starts, [&](Time start) {
    return std::ranges::any_of(span.times(start), [&](Time time) { return flawed.contains(time); });
  });
  if (starts.empty()) {
    fail("All {} starts in {} are spoiled by {}. Repair the data, or change the period.", spoiled,
         to_string(period), flaws.front());
  }
  for (size_t i = 0; i < std::min(flaws.size(), kFlawsLogged); ++i)
    spdlog::warn("Found {}.", flaws[i]);
  spdlog::warn("Skipping {} of {} starts in {}: {} times have missing values.", spoiled,
               spoiled + starts.size(), to_string(period), flaws.size());
  return starts;
}

std::vector<Time> forecast_starts(Frames& frames, const Period& period, Hours step, int64_t steps,
                                  const StartHours& hours) {
  const auto& boundary = frames.boundary();
  auto starts = usable_starts(
      frames, period, {.step = step, .steps_after = boundary.driven_by_analyses() ? steps : 0},
      hours);
  if (!boundary.driver) return starts;
  const auto undriven =
      std::erase_if(starts, [&](Time start) { return !is_driven(frames, start, step, steps); });
  if (starts.empty()) {
    const auto& runs = boundary.driver->starts();
    fail(
        "boundary.driver: no start in {} has a run, from that time or the day before it, with "
        "whole fields every {} hours to {} hours after the start. The driver holds {} runs{}. "
        "Lower "
        "forecast.steps, change forecast.period, or add files.",
        to_string(period), step.count(), steps * step.count(), runs.size(),
        runs.empty() ? "" : ", from " + to_string(Period{runs.front(), runs.back()}));
  }
  if (undriven > 0) {
    spdlog::warn(
        "Skipping {} starts in {}: boundary.driver has no run that covers them without a gap.",
        undriven, to_string(period));
  }
  return starts;
}

}  // namespace australis::forecast
