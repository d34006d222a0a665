#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace australis::train {

/// Shorter roll-outs for a first part of the run.
struct RolloutStage {
  int64_t steps = 1;
  double until = 0;  ///< A share of the run's optimiser steps.

  bool operator==(const RolloutStage&) const = default;
};

/// A change in a run's length, made on the way so that it ends on time.
struct Replan {
  int64_t after_step = 0;
  int64_t from_steps = 0;  ///< The length that was planned until then.

  bool operator==(const Replan&) const = default;
};

/// The roll-out's length and the learning rate's shape at each optimiser step, counted from 0.
struct Schedule {
  int64_t steps = 1;
  /// In order. Each one squeezes or stretches the rest of the schedule, and leaves its past alone.
  std::vector<Replan> replans;
  int64_t warmup_steps = 0;
  std::vector<RolloutStage> stages;
  int64_t rollout_steps = 1;  ///< After the last stage, and always in the last step.

  /// The length that the run began with.
  int64_t first_plan() const { return replans.empty() ? steps : replans.front().from_steps; }
  /// How far through the first plan the run is at `step`. Without replans, that is `step` itself.
  double position(int64_t step) const;

  int64_t rollout_steps_at(int64_t step) const;
  /// A linear warm-up to 1, then a cosine towards 0.
  double rate_factor(int64_t step) const;

  /// The same schedule up to `step`, with the rest of it fitted into a run of `new_steps`.
  Schedule replanned(int64_t step, int64_t new_steps) const;
};

using VariableWeights = std::map<std::string, double>;

/// What a run settles before its first step, from its options, its data and the machine's speed.
struct Recipe {
  Schedule schedule;
  double learning_rate = 0;
  double whole_learning_rate = 0;  ///< For the base's own weights, where those are trained.
  int64_t validation_stride = 1;   ///< One in this many held-out starts is used.
  int64_t validation_epochs = 1;   ///< From one validation to the next.
  VariableWeights variable_weights;
};

}  // namespace australis::train
