#pragma once

#include <set>

#include "australis/forecast/frames.h"

/// Which times a forecast or a sample can begin from.
namespace australis::forecast {

using StartHours = std::set<Hours>;
inline const StartHours kEveryStartHour{Hours(0), Hours(6), Hours(12), Hours(18)};

/// The states that a sample needs: from `steps_before` its start to `steps_after` it.
struct SampleSpan {
  Hours step{6};
  int64_t steps_after = 0;
  /// Whether all of them must lie in the period, as in training, or only the start.
  bool within_period = false;
  int64_t steps_before = 1;

  std::vector<Time> times(Time start) const;
};

/// The starts in `period`, at those hours of the day, whose states are all there and complete. Logs
/// what spoils the others, and fails if none is left.
std::vector<Time> usable_starts(Frames& frames, const Period& period, const SampleSpan& span,
                                const StartHours& hours = kEveryStartHour);

/// As usable_starts, for forecasts: the ring's driver must have all their steps.
std::vector<Time> forecast_starts(Frames& frames, const Period& period, Hours step, int64_t steps,
                                  const StartHours& hours = kEveryStartHour);

}  // namespace australis::forecast
