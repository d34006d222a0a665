#include "train/samples.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "australis/core/error.h"
#include "australis/core/random.h"
#include "australis/forecast/starts.h"
#include "australis/select/select.h"

namespace australis::train {
namespace {

void check_long_rollouts(const TrainOptions& options) {
  double reached = 0;
  for (const auto& [steps, until] :
       options.rollout_schedule.value_or(std::vector<RolloutStage>())) {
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
  if (options.patience && !options.validation && !options.hold_out)
    fail<ConfigError>("train.patience needs train.validation, on which each epoch is judged.");
}

void check_replans(const TrainOptions& options) {
  int64_t reached = 0;
  for (const auto& [after_step, from_steps] : options.replans) {
    if (after_step <= reached ||
        after_step >= std::min(from_steps, options.max_steps.value_or(0))) {
      fail<ConfigError>(
          "train.replans: expected rising steps before the end of train.max_steps and of each "
          "plan, but found {{after_step: {}, from_steps: {}}}. Remove the key unless it is to "
          "repeat "
          "a run.",
          after_step, from_steps);
    }
    reached = after_step;
  }
}

// Moves blocks of starts out of `training`, one from each equal part of it so that they cover the
// seasons. Starts that lie within `reach` of a block share states with it, and are dropped.
std::vector<Time> take_blocks(std::vector<Time>& training, int64_t reach, Hours step) {
  constexpr int64_t kBlockStarts = 8;
  constexpr int64_t kMostBlocks = 16;
  const int64_t lost_by_block = kBlockStarts + 2 * reach * (step / Hours(6));
  // About an eighth of the starts are lost, or for a single block up to a quarter.
  const int64_t total = std::ssize(training);
  if (total < 4 * lost_by_block) return {};
  const int64_t blocks = std::clamp<int64_t>(total / (8 * lost_by_block), 1, kMostBlocks);
  const int64_t part = total / blocks;
  // The same for every seed, so that their validation losses can be compared.
  const auto offsets =
      at::randint(part - kBlockStarts + 1, {blocks}, keyed_generator(0, "blocks"), at::kLong);
  std::vector<Time> held_out;
  for (int64_t block = 0; block < blocks; ++block) {
    const auto first = training.begin() + block * part + offsets[block].item<int64_t>();
    held_out.insert(held_out.end(), first, first + kBlockStarts);
  }
  std::erase_if(training, [&](Time start) {
    const auto nearest = std::ranges::lower_bound(held_out, start - reach * step);
    return nearest != held_out.end() && *nearest <= start + reach * step;
  });
  return held_out;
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
  if (options.hours && !(*options.hours > 0))
    fail<ConfigError>("train.hours: expected a number above 0, but found {}.", *options.hours);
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
      judged_(options.validation || options.hold_out),
      batch_size_(options.batch_size),
      seed_(options.seed) {
  check(options);
  check_long_rollouts(options);
  check_replans(options);
  const forecast::SampleSpan span{
      .step = step, .steps_after = options.rollout_steps, .within_period = true};
  training_ = forecast::usable_starts(frames, options.period, span);
  if (options.validation) {
    held_out_ = forecast::usable_starts(frames, *options.validation, span);
    // With a replay buffer an epoch takes one step a start, which whole roll-outs would dwarf.
    if (options.replay_buffer > 0) held_out_ = thinned(held_out_, options.rollout_steps / 2 | 1);
  } else if (options.hold_out) {
    held_out_ = take_blocks(training_, span.steps_before + span.steps_after, step);
  }
  if (!options.selection) chosen_ = training_;
  asked_steps_ = options.max_steps.value_or(options.epochs * steps_per_epoch());
}

const std::vector<Time>& Samples::judges() const {
  return judged_ && held_out_.empty() ? training_ : held_out_;
}

std::vector<Time> Samples::validation(int64_t stride) const { return thinned(judges(), stride); }

int64_t Samples::validation_count(int64_t stride) const {
  return (std::ssize(judges()) + stride - 1) / stride;
}

std::vector<Time> Samples::trial_batch(int64_t step) const {
  const auto picks = at::randint(std::ssize(training_), {batch_size_},
                                 keyed_generator(seed_, "trial", step), at::kLong);
  std::vector<Time> starts;
  for (int64_t i = 0; i < std::min(batch_size_, epoch_size()); ++i)
    starts.push_back(training_[picks.const_data_ptr<int64_t>()[i]]);
  return starts;
}

std::vector<Time> Samples::batch(const Schedule& schedule, int64_t step) const {
  if (step >= schedule.steps || needs_choice(schedule, step)) return {};
  const int64_t available = chosen_for(schedule, step);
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
int64_t Samples::chosen_for(const Schedule& schedule, int64_t step) const {
  const int64_t rounds = selection_.rounds;
  const auto reached = static_cast<int64_t>(schedule.position(step));
  int64_t round = 1;
  while (round < rounds &&
         schedule.first_plan() * round * (round + 1) / (rounds * (rounds + 1)) <= reached)
    ++round;
  return chosen_after(round);
}

}  // namespace australis::train
