#pragma once

#include "train/learner.h"
#include "train/samples.h"

/// Finds a learning rate by trying a few. Each trial is a short run of single steps from the
/// starting weights, and is judged on the held-out starts.
namespace australis::train {

struct Race {
  int64_t trial_steps = 0;  ///< 0 where there is no race.
  std::vector<RaceTrial> trials;
};

/// The updates in each trial before a run with this schedule. 0 if the rate is given, or if the run
/// has too few updates or held-out starts to tell rates apart.
int64_t race_trial_steps(const Schedule& schedule, const Samples& samples,
                         const TrainOptions& options);

/// What a trial costs, with its judging counted as updates.
double trial_updates(int64_t trial_steps);
inline constexpr double kUsualTrials = 4;

/// The rate to try next, or nothing once the best has a worse one on each side.
std::optional<double> next_rate(const Race& race, double usual_rate);

/// Runs one trial on `learner`, which must hold the starting weights, and returns its loss.
double run_trial(Learner& learner, const Samples& samples, const Race& race, LearningRates rates);

/// The rate for a run of `steps`, from a finished race.
double winning_rate(const Race& race, int64_t steps);

}  // namespace australis::train
