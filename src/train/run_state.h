#pragma once

#include "australis/train/saved_run.h"
#include "train/race.h"

namespace australis::train {

struct Validation {
  int64_t step = 0;
  double loss = 0;
};

/// What was chosen for the machine, and decides the last bits of each sum.
struct ExecutionSettings {
  bool on_cpu = true;
  std::string backbone;
  std::string perceiver;
  int threads = 0;
  MemoryPlan plan;
  int ranks = 1;
  bool int8_gradients = false;
};

/// All that a run needs to go on. Random draws, the data's order and the schedules follow from the
/// recipe, the seed and the step, so they have no state of their own.
struct RunState : SavedRun {
  int numerics = kNumericsRevision;  ///< Of the program that saved it.
  double seconds = 0;
  double last_loss = 0;
  std::vector<Validation> validations;  ///< The first is from before training.
  /// RMSE (3, leads, channels) of the best weights, the starting ones and persistence.
  at::Tensor errors;
  Race race;
  ExecutionSettings choices;
  std::vector<Time> selected;  ///< Under train.selection, the starts chosen so far.
  double selection_seconds = 0;
  std::string metrics;       ///< The text of metrics.csv, which a power cut may have left shorter.
  weights::Tensors tensors;  ///< None before the first step, or once finished.

  /// The earliest validation with the lowest loss. There must be one.
  const Validation& best() const;
  /// Whether any weights have beaten the starting ones.
  bool has_improved() const { return !validations.empty() && best().step > 0; }
};

/// One file, replaced atomically.
void save_state(const std::filesystem::path& output_dir, const RunState& state);
std::optional<RunState> load_state(const std::filesystem::path& output_dir);

/// Fills each of `targets` from the saved tensor that is named `prefix` and its own name.
void copy_saved(const weights::Tensors& saved, const weights::Tensors& targets,
                const std::string& prefix = {});

}  // namespace australis::train
