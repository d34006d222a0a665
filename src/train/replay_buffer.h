#pragma once

#include <span>

#include "australis/data/dataset.h"
#include "australis/weights/tensor_file.h"

namespace australis::train {

/// Forecasts under way, which training takes in turn and moves on by one step each. They begin
/// again at staggered turns, so that every lead is equally common throughout the run.
class ReplayBuffer {
 public:
  struct Draw {
    int64_t slot;
    int64_t lead;  ///< The steps that it has taken.
    Time time;     ///< The valid time that it has reached.
  };

  ReplayBuffer(int64_t size, const data::Dataset& dataset, Hours step);

  /// The next forecasts, after `skipped` others: one for each of `starts`, from which it begins
  /// again if it has run its course of at most `longest` steps. Changes nothing.
  std::vector<Draw> draw(std::span<const Time> starts, int64_t longest, int64_t skipped = 0) const;
  /// Puts the forecast's last two states in place of the analyses in `history`.
  void recall(const Draw& draw, const at::Tensor& history) const;
  /// Records the draws' next step, and for each the two physical states that it ends with.
  void advance(std::span<const Draw> draws, std::span<const at::Tensor> histories);

  /// The buffer's own tensors, by name.
  weights::Tensors state() const;

 private:
  Hours step_;
  at::Tensor drawn_;      ///< (1): the count of draws so far.
  at::Tensor leads_;      ///< (size)
  at::Tensor times_;      ///< (size), in seconds since 1970.
  at::Tensor histories_;  ///< (size, 2, channels, rows, columns)
};

}  // namespace australis::train
