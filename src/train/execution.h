#pragma once

#include "train/run_state.h"

namespace australis::train {

ExecutionSettings execution_settings(const ops::Compute& compute, const MemoryPlan& plan);

/// Takes up a saved run's precision and threads, and returns its plan, each as far as this machine
/// allows. Warns where it does not, since the run's last bits will then differ.
std::optional<MemoryPlan> adopt(const ExecutionSettings& saved, ops::Compute& compute,
                                const TrainOptions& options);

}  // namespace australis::train
