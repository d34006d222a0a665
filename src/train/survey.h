#pragma once

#include "train/samples.h"

namespace australis::train {

/// Reads a sample of the training period, and records in the model's adapter what it is trained
/// on: the provenance, and any surface variable that the model lacks, with
/// its statistics. Returns a fingerprint of the data.
std::string survey(model::Model& model, forecast::Frames& frames, const Samples& samples,
                   const TrainOptions& options);

/// Stands for every state that the run trains on or is judged on.
std::string digest_of_analyses(forecast::Frames& frames, const Samples& samples, Hours step,
                               int64_t rollout_steps);

}  // namespace australis::train
