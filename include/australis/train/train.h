#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "australis/forecast/frames.h"
#include "australis/model/model.h"
#include "australis/ops/compute.h"
#include "australis/train/selection.h"

namespace australis::train {

enum class LossSteps { all, last };
enum class LossUnits { normalised, physical };

/// Shorter roll-outs for a first part of the run.
struct RolloutStage {
  int64_t steps = 1;
  double until = 0;  ///< A share of the run's optimiser steps.
};

struct TrainOptions {
  Period period;
  std::optional<Period> validation;
  int64_t rollout_steps = 8;
  std::vector<RolloutStage> rollout_schedule;  ///< After the last stage, `rollout_steps` holds.
  /// If positive, this many forecasts are kept under way, each up to the roll-out's length, and a
  /// sample is the next step of one of them. Gradients and memory are those of that one step.
  int64_t replay_buffer = 0;
  LossSteps loss_steps = LossSteps::all;
  LossUnits loss_units = LossUnits::normalised;
  std::map<std::string, double> variable_weights;  ///< Replace Aurora's, by variable.
  std::optional<Selection> selection;

  int64_t batch_size = 8;  ///< Samples per optimiser step.
  int64_t epochs = 10;
  std::optional<int64_t> max_steps;  ///< When set, it decides the length of the run.
  std::optional<int64_t> patience;   ///< Epochs without a better validation loss that end the run.
  double learning_rate = 5e-4;
  std::optional<double> decay_per_epoch;  ///< A factor, in place of the cosine.
  std::optional<int64_t> warmup_steps;    ///< Default: 5% of the run.
  double weight_decay = 5e-6;
  double clip_norm = 1;  ///< 0 for none.
  uint64_t seed = 0;

  int64_t micro_batch = 0;  ///< Samples per pass. 0 chooses by the device and its memory.
  double memory_gib = 0;    ///< The most that training may use. 0 stands for what is free.

  std::filesystem::path output_dir;  ///< For the adapter, logs and state. Empty writes nothing.
  std::string data_description;      ///< Recorded in the adapter.

  bool resume = false;  ///< Go on from the state in `output_dir`, if there is one.
  /// The configuration by key, which a resumed run must share. Weights and data are compared
  /// anyway.
  std::map<std::string, std::string> settings;
  /// Between saves of the state. Default: a minute, or more if saving would take over 2% of the
  /// run.
  std::optional<double> save_seconds;
  bool stop_on_signal = false;  ///< On SIGINT or SIGTERM, save the state and throw.
  /// Called once all is checked, before anything in `output_dir` changes.
  std::function<void()> before_writing;
};

struct TrainResult {
  int64_t steps = 0;
  int64_t samples = 0;
  double final_loss = 0;
  std::optional<double> initial_validation_loss;
  std::optional<double> best_validation_loss;
  std::optional<int64_t> resumed_from;  ///< The step, where a saved state was taken up.
  double selection_seconds = 0;
};

/// Trains `model.adapter`, and leaves there the one with the best validation loss, or else the
/// last. A surface variable of the data that the model lacks is added to the adapter.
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
