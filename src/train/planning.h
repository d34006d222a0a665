#pragma once

#include "train/samples.h"

namespace australis::train {

/// A forward pass, in validation or recomputed, costs a little under half of both passes.
inline constexpr double kForwardShare = 0.45;

/// The recipe for a run of `steps`, with the rates that hold if there is no race.
Recipe make_recipe(const model::Model& model, const Samples& samples, const TrainOptions& options,
                   int64_t steps);

/// The recipe that a run state of format 1 was following, which it did not record.
Recipe first_format_recipe(const Samples& samples, const TrainOptions& options);

/// The rates that go with `rate` for the low-rank layers, or for every weight if there are none.
void set_rates(Recipe& recipe, double rate, const model::Model& model, const TrainOptions& options);

/// The model steps in a mean sample of the updates from `step` on.
double mean_rollout_steps(const Schedule& schedule, int64_t step, const TrainOptions& options);

/// Whether the weights are judged after `step` updates.
bool validates_after(int64_t step, const Recipe& recipe, const Samples& samples);

}  // namespace australis::train
