#include "train/pace.h"

#include <spdlog/stopwatch.h>

#include <algorithm>

#include "australis/parallel/ranks.h"
#include "train/planning.h"
#include "train/race.h"
#include "train/selector.h"

namespace australis::train {

double agreed(double seconds) { return parallel::sum(parallel::is_first() ? seconds : 0); }

Pace::Pace(Learner& learner, const Samples& samples, const TrainOptions& options,
           double allowed_seconds)
    : samples_(samples), options_(options) {
  // Until caches are warm, and a GPU has captured its graph, updates are slower.
  const int64_t cold_updates = learner.device().is_cpu() ? 1 : 2;
  const double each_timing = allowed_seconds / 3;
  int64_t number = 0;
  const auto time_update = [&](int64_t batch_size, int64_t rollout_steps) {
    const auto batch = [&] {
      auto starts = samples.trial_batch(number);
      starts.resize(batch_size);
      return starts;
    };
    const auto update = [&] {
      const auto starts = batch();
      ++number;
      learner.update(starts, batch(), {}, number);
    };
    learner.set_rollout_steps(rollout_steps);
    for (int64_t i = 0; i < cold_updates; ++i) update();
    constexpr double kEnoughSeconds = 0.2;
    const spdlog::stopwatch clock;
    for (double count = 1;; ++count) {
      update();
      const double seconds = agreed(clock.elapsed().count());
      if (seconds >= std::min(kEnoughSeconds, each_timing / 2)) return seconds / count;
    }
  };
  const auto time_if_quick = [&](double guess, int64_t batch_size, int64_t rollout_steps) {
    const bool quick = guess * static_cast<double>(cold_updates + 1) <= each_timing;
    return quick ? time_update(batch_size, rollout_steps) : guess;
  };

  // One pass is always timed. A whole batch, and then a whole roll-out, are timed if that is quick.
  const int64_t batch = std::ssize(samples.trial_batch(0));
  const int64_t pass = std::min(batch, learner.plan().micro_batch * parallel::place().size);
  single_seconds_ = time_update(pass, 1) * static_cast<double>(batch) / static_cast<double>(pass);
  if (pass < batch) single_seconds_ = time_if_quick(single_seconds_, batch, 1);
  const auto longest = static_cast<double>(options.rollout_steps);
  if (longest == 1 || options.replay_buffer > 0) return;
  const double whole = time_if_quick(single_seconds_ * longest, batch, options.rollout_steps);
  extra_seconds_ = std::max(whole - single_seconds_, 0.0) / (longest - 1);
}

double Pace::update_seconds(double rollout_steps) const {
  return slowness_ * (single_seconds_ + (rollout_steps - 1) * extra_seconds_);
}

void Pace::observe(double updates, double rollout_steps, double seconds, double memory_seconds) {
  // The ratio of the two sums of times, so that one long pause counts for no more than it took.
  const double expected_before = observed_seconds_ / slowness_;
  const double expected = updates * update_seconds(rollout_steps) / slowness_;
  slowness_ = (observed_seconds_ + seconds) / (expected_before + expected);
  observed_seconds_ = std::min(observed_seconds_ + seconds, memory_seconds);
}

double Pace::seconds_left(const Recipe& recipe, int64_t step) const {
  const auto& schedule = recipe.schedule;
  const double updates = static_cast<double>(schedule.steps - step) *
                         update_seconds(mean_rollout_steps(schedule, step, options_));

  const int64_t interval = recipe.validation_epochs * samples_.steps_per_epoch();
  const int64_t validations =
      (schedule.steps - 1) / interval - step / interval + (step == 0 ? 2 : 1);
  const auto validated_steps = static_cast<double>(
      validations * samples_.validation_count(recipe.validation_stride) * options_.rollout_steps);
  const double longest =
      options_.replay_buffer > 0 ? 1 : static_cast<double>(options_.rollout_steps);
  const double forward = kForwardShare * update_seconds(longest) / longest /
                         static_cast<double>(std::min(options_.batch_size, samples_.epoch_size()));
  return updates + (validated_steps + selection_passes(samples_, options_)) * forward;
}

double Pace::race_seconds(const Recipe& recipe) const {
  const int64_t trial_steps = race_trial_steps(recipe.schedule, samples_, options_);
  return kUsualTrials * trial_updates(trial_steps) * update_seconds(1);
}

int64_t most_steps_within(double limit, int64_t fewest, int64_t most,
                          const std::function<double(int64_t steps)>& seconds) {
  while (fewest < most) {
    const int64_t middle = fewest + (most - fewest + 1) / 2;
    if (seconds(middle) <= limit) {
      fewest = middle;
    } else {
      most = middle - 1;
    }
  }
  return fewest;
}

}  // namespace australis::train
