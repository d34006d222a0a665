#pragma once

#include "australis/train/train.h"

namespace australis::train {

/// The starts that a run learns from and is judged on, and their order.
class Samples {
 public:
  /// Checks the options first, so that a wrong one fails before any data is read.
  Samples(forecast::Frames& frames, Hours step, const TrainOptions& options);

  const std::vector<Time>& training() const { return training_; }
  /// Those of the validation period, or of the blocks that were taken out of the training period.
  const std::vector<Time>& held_out() const { return held_out_; }
  /// Every `stride`th of the starts that judge the run: the held-out ones or, where the period is
  /// too short to spare any, the training starts. None if the options want no judging.
  std::vector<Time> validation(int64_t stride = 1) const;
  int64_t validation_count(int64_t stride = 1) const;

  /// The starts in an epoch: all of training(), or as many as the selection ends with.
  int64_t epoch_size() const { return chosen_after(selection_.rounds); }
  int64_t steps_per_epoch() const { return (epoch_size() + batch_size_ - 1) / batch_size_; }
  /// The length of the run, before any cap on its time.
  int64_t asked_steps() const { return asked_steps_; }

  /// The starts of an optimiser step, counted from 0; none past the end. Each epoch has its own
  /// shuffle, which depends on the seed alone.
  std::vector<Time> batch(const Schedule& schedule, int64_t step) const;
  /// A batch for the race and for timing, which come before any selection.
  std::vector<Time> trial_batch(int64_t step) const;

  /// Those of training() that batches draw on, in the order of their choice. Without a selection,
  /// all of them.
  const std::vector<Time>& chosen() const { return chosen_; }
  void choose(std::span<const Time> starts) {
    chosen_.insert(chosen_.end(), starts.begin(), starts.end());
  }
  /// Whether a round must be chosen before that step, which until then has no batch.
  bool needs_choice(const Schedule& schedule, int64_t step) const {
    return std::ssize(chosen_) < chosen_for(schedule, step);
  }
  /// Rounds count from 1, and places in chosen() from 0.
  int64_t chosen_after(int64_t round) const;
  int64_t round_of(int64_t place) const;
  /// How many starts that step draws on.
  int64_t chosen_for(const Schedule& schedule, int64_t step) const;

 private:
  const std::vector<Time>& judges() const;

  std::vector<Time> training_;
  std::vector<Time> held_out_;
  std::vector<Time> chosen_;
  Selection selection_;
  bool judged_;
  int64_t batch_size_;
  int64_t asked_steps_;
  uint64_t seed_;
};

}  // namespace australis::train
