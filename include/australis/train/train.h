#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "australis/forecast/frames.h"
#include "australis/model/model.h"
#include "australis/ops/compute.h"

namespace australis::train {

enum class LossSteps { all, last };

struct TrainOptions {
  Period period;
  std::optional<Period> validation;
  int64_t rollout_steps = 8;
  LossSteps loss_steps = LossSteps::all;
  std::map<std::string, double> variable_weights;  ///< Replace Aurora's, by variable.

  int64_t batch_size = 8;  ///< Samples per optimiser step.
  int64_t epochs = 10;
  std::optional<int64_t> max_steps;  ///< When set, it decides the length of the run.
  double learning_rate = 5e-4;
  std::optional<int64_t> warmup_steps;  ///< Default: 5% of the run.
  double weight_decay = 5e-6;
  double clip_norm = 1;  ///< 0 for none.
  uint64_t seed = 0;

  int64_t micro_batch = 0;  ///< Samples per pass. 0 chooses by the device and its memory.
  double memory_gib = 0;    ///< The most that training may use. 0 stands for what is free.

  std::filesystem::path output_dir;  ///< Gets `adapter` and `metrics.csv`. Empty writes nothing.
  std::string data_description;      ///< Recorded in the adapter.
};

struct TrainResult {
  int64_t steps = 0;
  int64_t samples = 0;
  double final_loss = 0;
  std::optional<double> initial_validation_loss;
  std::optional<double> best_validation_loss;
};

/// Trains `model.adapter`, and leaves there the one with the best validation loss, or else the
/// last.
TrainResult train(model::Model& model, const std::shared_ptr<forecast::Frames>& frames,
                  const ops::Compute& compute, const TrainOptions& options);

/// What a run would take, for `australis check`.
struct TrainEstimate {
  int64_t samples = 0;
  int64_t validation_samples = 0;
  int64_t steps = 0;
  int64_t bytes = 0;
  double seconds = 0;  ///< From timing a short pass.
};

TrainEstimate estimate(const model::Model& model, const std::shared_ptr<forecast::Frames>& frames,
                       const ops::Compute& compute, const TrainOptions& options);

}  // namespace australis::train
