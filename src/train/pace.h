#pragma once

#include <optional>

#include "train/learner.h"
#include "train/samples.h"

namespace australis::train {

/// The first rank's value, so that all ranks decide alike from the clock.
double agreed(double seconds);

/// How fast this machine trains, and so how many steps fit in a time.
class Pace {
 public:
  /// Times a few updates at a learning rate of zero, for about `allowed_seconds` if one takes less.
  /// They change the learner's moments and replay buffer, so restart or restore it after.
  Pace(Learner& learner, const Samples& samples, const TrainOptions& options,
       double allowed_seconds);

  /// Takes in how long some updates really took. Older ones fade over `memory_seconds`.
  void observe(double updates, double rollout_steps, double seconds, double memory_seconds);

  /// The time of the updates, validations and selections that follow `step` updates.
  double seconds_left(const Recipe& recipe, int64_t step) const;
  double race_seconds(const Recipe& recipe) const;

 private:
  double update_seconds(double rollout_steps) const;

  const Samples& samples_;
  const TrainOptions& options_;
  double single_seconds_ = 0;  ///< Of an update with roll-outs of one step.
  double extra_seconds_ = 0;   ///< For each further step.
  double slowness_ = 1;        ///< Lately, as a multiple of those.
  double observed_seconds_ = 0;
};

/// The most steps, from `fewest` to `most`, whose `seconds` are within the limit; else `fewest`.
int64_t most_steps_within(double limit, int64_t fewest, int64_t most,
                          const std::function<double(int64_t steps)>& seconds);

/// A run is planned to end at this share of TrainOptions::hours, since speeds vary.
inline constexpr double kPlannedShareOfHours = 0.95;

}  // namespace australis::train
