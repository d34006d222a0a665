#pragma once

#include "australis/train/train.h"

namespace australis::train {

/// The starts that a run learns from and is judged on, and their order.
class Samples {
 public:
  /// Checks the options first, so that a wrong one fails before any data is read.
  Samples(forecast::Frames& frames, Hours step, const TrainOptions& options);

  const std::vector<Time>& training() const { return training_; }
  const std::vector<Time>& validation() const { return validation_; }
  int64_t steps_per_epoch() const {
    return (std::ssize(training_) + batch_size_ - 1) / batch_size_;
  }
  int64_t total_steps() const { return total_steps_; }

  /// The starts of an optimiser step, counted from 0; none past the end. Each epoch has its own
  /// shuffle, which depends on the seed alone.
  std::vector<Time> batch(int64_t step) const;
  /// The length of the roll-outs in that step.
  int64_t rollout_steps(int64_t step) const;

 private:
  std::vector<Time> training_;
  std::vector<Time> validation_;
  int64_t batch_size_;
  int64_t total_steps_;
  uint64_t seed_;
  int64_t rollout_steps_;
  std::vector<RolloutStage> schedule_;
};

}  // namespace australis::train
