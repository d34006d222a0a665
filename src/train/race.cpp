#include "train/race.h"

#include <algorithm>
#include <cmath>

#include "australis/core/number.h"
#include "train/planning.h"

namespace australis::train {
namespace {

constexpr double kSpacing = 3;  // From one rate to the next.
constexpr size_t kMostTrials = 7;
constexpr double kJudgedShare =
    0.2;  // Held-out starts that judge a trial, for each that it learns.

// The trials by rising rate, and the best one's place. A tie goes to the lower rate.
std::pair<std::vector<RaceTrial>, size_t> ranked(const Race& race) {
  auto trials = race.trials;
  std::ranges::sort(trials, {}, &RaceTrial::learning_rate);
  const size_t best = std::ranges::min_element(trials, {}, &RaceTrial::loss) - trials.begin();
  return {std::move(trials), best};
}

}  // namespace

int64_t race_trial_steps(const Schedule& schedule, const Samples& samples,
                         const TrainOptions& options) {
  constexpr double kShareOfRun = 0.03;
  constexpr int64_t kFewestSteps = 10;
  constexpr int64_t kMostSteps = 1000;
  constexpr int64_t kFewestStarts = 4;
  if (options.learning_rate || std::ssize(samples.held_out()) < kFewestStarts) return 0;
  const auto steps = static_cast<int64_t>(kShareOfRun * static_cast<double>(schedule.steps) *
                                          mean_rollout_steps(schedule, 0, options));
  return steps < kFewestSteps ? 0 : std::min(steps, kMostSteps);
}

double trial_updates(int64_t trial_steps) {
  return static_cast<double>(trial_steps) * (1 + kJudgedShare * kForwardShare);
}

std::optional<double> next_rate(const Race& race, double usual_rate) {
  if (race.trial_steps == 0 || race.trials.size() >= kMostTrials) return std::nullopt;
  constexpr double kFirstRate = 10;  // Times the usual one, since a short run does best at more.
  if (race.trials.empty()) return kFirstRate * usual_rate;
  const auto [trials, best] = ranked(race);
  if (best + 1 == trials.size() && trials[best].loss < kNotFinite)
    return trials.back().learning_rate * kSpacing;
  if (best == 0) return trials.front().learning_rate / kSpacing;
  return std::nullopt;
}

double run_trial(Learner& learner, const Samples& samples, const Race& race, LearningRates rates) {
  const Schedule schedule{.steps = race.trial_steps, .warmup_steps = race.trial_steps / 5};
  Progress progress(fmt::format("Trying a learning rate of {:.2g}", rates.usual), schedule.steps,
                    "steps");
  learner.set_rollout_steps(1);
  auto batch = samples.trial_batch(0);
  const auto learnt = static_cast<double>(schedule.steps * std::ssize(batch));
  try {
    for (int64_t step = 0; step < schedule.steps; ++step) {
      const auto upcoming = samples.trial_batch(step + 1);
      learner.update(batch, upcoming, rates * schedule.rate_factor(step), step + 1);
      batch = upcoming;
      progress.advance();
    }
  } catch (const NotFinite&) {
    return kNotFinite;
  }
  constexpr double kFewestJudges = 8;
  const auto stride = std::llround(static_cast<double>(samples.validation_count()) /
                                   std::max(kJudgedShare * learnt, kFewestJudges));
  return learner.evaluate(samples.validation(stride | 1), 1).loss;
}

double winning_rate(const Race& race, int64_t steps) {
  const auto [trials, best] = ranked(race);
  double rate = trials[best].learning_rate;
  if (best > 0 && best + 1 < trials.size()) {
    // The lowest point of a parabola, in the logarithm of the rate, through the best and its two
    // neighbours. It lies within half a spacing of the best.
    const double below = trials[best - 1].loss - trials[best].loss;
    const double above = trials[best + 1].loss - trials[best].loss;
    rate *= std::pow(kSpacing, below / (below + above) - 0.5);
  }
  // The best rate falls about as the square root of the run's length: see docs/skill.md.
  rate *=
      std::sqrt(std::min(1.0, static_cast<double>(race.trial_steps) / static_cast<double>(steps)));
  // Two digits are all that the race can tell, and they hide the rounding of ranks and threads.
  return to_two_digits(rate);
}

}  // namespace australis::train
