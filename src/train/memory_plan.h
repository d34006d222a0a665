#pragma once

#include "australis/train/objective.h"

namespace australis::train {

/// How an update is cut up to fit the memory.
struct MemoryPlan {
  int64_t micro_batch = 1;
  Recomputation recomputation;
  int64_t bytes = 0;  ///< The expected peak.
};

/// What is free on the device, or `memory_gib` if that is less, which then binds a GPU.
int64_t memory_budget(const TrainOptions& options, at::Device device);

/// The fastest plan within `budget` bytes: smaller passes first, then recomputed steps, then
/// recomputed blocks. Fails if even the leanest is too large.
MemoryPlan plan_memory(const model::Model& model, const data::Dataset& dataset,
                       const ops::Compute& compute, const TrainOptions& options, int64_t budget);

std::string to_string(const MemoryPlan& plan);

}  // namespace australis::train
