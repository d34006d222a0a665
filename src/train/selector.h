#pragma once

#include "train/learner.h"
#include "train/samples.h"

namespace australis::train {

/// Chooses the next round's starts, with the learner's present weights.
std::vector<Time> choose_starts(const Learner& learner, const model::Preset& preset,
                                const Samples& samples, const TrainOptions& options);

/// The forward passes of one step that choosing takes, over the rounds that are still to come.
double selection_passes(const Samples& samples, const TrainOptions& options);

/// Writes kSelectionFile, or removes an earlier run's if this one chooses nothing.
void write_selection(const Samples& samples, const TrainOptions& options);

}  // namespace australis::train
