#pragma once

#include <spdlog/stopwatch.h>

#include "train/csv_log.h"
#include "train/pace.h"
#include "train/run_state.h"

namespace australis::train {

/// A run from its present state to its end. Between any two of its actions it can be saved.
class Run {
 public:
  /// `model.adapter` must be the one that the run began with.
  Run(model::Model& model, Learner& learner, Samples& samples, const TrainOptions& options,
      RunState& state);

  /// Leaves the best adapter in the model.
  void to_end();

 private:
  const Schedule& schedule() const { return state_.recipe->schedule; }
  int64_t epoch_of(int64_t step) const;
  double seconds() const;
  double allowed_seconds() const { return 3600 * *options_.hours; }

  void announce_recipe();
  void settle_recipe();
  /// The steps that the rest of the time allows, with or without a race before them.
  int64_t affordable_steps(bool with_race) const;
  void run_race();
  /// Changes the run's length if it would no longer end on time. Returns whether it did.
  bool keep_to_time();

  void train();
  void choose();
  void update(Progress& progress);
  bool validation_is_due() const;
  void validate();
  void log(const Validation& validation);
  bool has_stalled() const;

  void save_adapter() const;
  void save_if_due();
  void save();
  void finish();

  static constexpr double kShortestInterval = 60;

  model::Model& model_;  ///< Its adapter is the best so far.
  Learner& learner_;
  Samples& samples_;
  const TrainOptions& options_;
  RunState& state_;
  CsvLog metrics_;
  CsvLog validations_;
  std::optional<Pace> pace_;  ///< Where there is a cap on the time.
  std::map<std::string, std::string> repeating_keys_;
  double seconds_before_;
  double next_time_check_ = 0;
  double save_interval_ = kShortestInterval;
  spdlog::stopwatch since_save_;
};

/// Nothing where no starts were held out, or where an earlier release began the run.
std::optional<ValidationErrors> validation_errors(const RunState& state, Hours step,
                                                  const forecast::Frames& frames,
                                                  const Samples& samples);

}  // namespace australis::train
