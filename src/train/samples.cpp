#include "train/samples.h"

#include <ATen/ATen.h>

#include "australis/core/error.h"
#include "australis/core/random.h"
#include "australis/select/select.h"

namespace australis::train {
namespace {

void check_long_rollouts(const TrainOptions& options) {
  double reached = 0;
  for (const auto& [steps, until] : options.rollout_schedule) {
    if (steps < 1 || steps > options.rollout_steps || !(until > reached && until < 1)) {
      fail<ConfigError>(
          "train.rollout_schedule: expected stages of 1 to {} steps (train.rollout_steps), whose "
          "`until` rises between 0 and 1, but found {{steps: {}, until: {}}}.",
          options.rollout_steps, steps, until);
    }
    reached = until;
  }
  if (options.replay_buffer != 0 && options.replay_buffer < options.batch_size) {
    fail<ConfigError>("train.replay_buffer: expected 0, or at least a batch of {}, but found {}.",
                      options.batch_size, options.replay_buffer);
  }
  if (options.replay_buffer > 0 && options.loss_steps == LossSteps::last) {
    fail<ConfigError>(
        "train.replay_buffer trains on every lead in turn, so it cannot take train.loss_steps: "
        "last.");
  }
  if (options.patience && !options.validation)
    fail<ConfigError>("train.patience needs train.validation, on which each epoch is judged.");
}

// Every `stride`th. An odd stride visits every hour of the day.
std::vector<Time> thinned(const std::vector<Time>& starts, size_t stride) {
  std::vector<Time> kept;
  for (size_t i = 0; i < starts.size(); i += stride) kept.push_back(starts[i]);
  return kept;
}

void check(const TrainOptions& options) {
  const std::map<std::string_view, int64_t> counts{{"rollout_steps", options.rollout_steps},
                                                   {"batch_size", options.batch_size},
                                                   {"epochs", options.epochs},
                                                   {"max_steps", options.max_steps.value_or(1)}};
  for (const auto& [key, count] : counts) {
    if (count < 1) fail<ConfigError>("train.{}: expected at least 1, but found {}.", key, count);
  }
  if (const auto& s = options.selection;
      s && !(s->fraction > 0 && s->fraction <= 1 && s->rounds >= 1)) {
    fail<ConfigError>(
        "train.selection: expected a fraction over 0 and at most 1, and at least 1 round, but "
        "found {} and {}.",
        s->fraction, s->rounds);
  }
  if (options.validation && options.validation->overlaps(options.period)) {
    fail<ConfigError>(
        "train.validation ({}) overlaps train.period ({}), so it would not be held out. Give it "
        "dates of its own.",
        to_string(*options.validation), to_string(options.period));
  }
}

}  // namespace

Samples::Samples(forecast::Frames& frames, Hours step, const TrainOptions& options)
    : selection_(options.selection.value_or(Selection{.fraction = 1, .rounds = 1})),
      batch_size_(options.batch_size),
      seed_(options.seed),
      rollout_steps_(options.rollout_steps),
      schedule_(options.rollout_schedule) {
  check(options);
  check_long_rollouts(options);
  const forecast::SampleSpan span{
      .step = step, .steps_after = options.rollout_steps, .within_period = true};
  training_ = frames.usable_starts(options.period, span);
  if (options.validation) validation_ = frames.usable_starts(*options.validation, span);
  // With a replay buffer an epoch takes one step a start, which whole roll-outs would dwarf.
  if (options.replay_buffer > 0) validation_ = thinned(validation_, options.rollout_steps / 2 | 1);
  if (!options.selection) chosen_ = training_;
  total_steps_ = options.max_steps.value_or(options.epochs * steps_per_epoch());
}

std::vector<Time> Samples::batch(int64_t step) const {
  if (step >= total_steps_ || needs_choice(step)) return {};
  const int64_t available = chosen_for(step);
  const auto order =
      at::randperm(available, keyed_generator(seed_, "epoch", step / steps_per_epoch()), at::kLong);
  const int64_t first = step % steps_per_epoch() * batch_size_;
  std::vector<Time> starts;
  for (int64_t i = first; i < std::min(first + batch_size_, epoch_size()); ++i)
    starts.push_back(chosen_[order.const_data_ptr<int64_t>()[i % available]]);
  return starts;
}

int64_t Samples::chosen_after(int64_t round) const {
  return select::labelled_after(round, selection_.rounds, selection_.fraction,
                                std::ssize(training_));
}

int64_t Samples::round_of(int64_t place) const {
  int64_t round = 1;
  while (round < selection_.rounds && chosen_after(round) <= place) ++round;
  return round;
}

// Round r has r shares of the starts, so for as many passes it takes r shares of the steps.
int64_t Samples::chosen_for(int64_t step) const {
  const int64_t rounds = selection_.rounds;
  int64_t round = 1;
  while (round < rounds && total_steps_ * round * (round + 1) / (rounds * (rounds + 1)) <= step)
    ++round;
  return chosen_after(round);
}

int64_t Samples::rollout_steps(int64_t step) const {
  for (const auto& stage : schedule_) {
    if (static_cast<double>(step) < stage.until * static_cast<double>(total_steps_))
      return stage.steps;
  }
  return rollout_steps_;
}

}  // namespace australis::train
