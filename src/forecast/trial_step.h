#pragma once

#include "australis/forecast/frames.h"
#include "australis/model/network.h"

namespace australis::forecast {

/// One step of a model from one start, in any precision, on the middle of the grid. Rounding does
/// not depend on the size, and a global step in fp32 would take minutes.
class TrialStep {
 public:
  /// From the first start at or after `near` whose two states are whole, on at most `patches` by
  /// `patches`. If there is none, the job's own checks will say so.
  static std::optional<TrialStep> find(const model::Model& model, Frames& frames, Time near,
                                       int64_t patches);

  /// The normalised state, on the CPU.
  at::Tensor run(const ops::Compute& compute) const;

  struct Learned {
    at::Tensor state;
    at::Tensor pull;                    ///< The gradient of the state.
    std::vector<at::Tensor> gradients;  ///< Of the adapter's tensors.
  };
  /// Also passes `pull` back, on the CPU. If it is undefined, it is that of an absolute error from
  /// the start's own state, at the size that the loss scale gives it in training.
  Learned learn(const ops::Compute& compute, at::Tensor pull = {}) const;

 private:
  /// `history` is physical (2, 1, the dataset's channels, rows, columns).
  TrialStep(const model::Model& model, const data::Dataset& dataset, Time start,
            const at::Tensor& history, int64_t patches);

  at::Tensor advance(const model::Network& network, at::Device device) const;

  const model::Model& model_;
  Layout layout_;
  Time start_;
  Grid grid_;
  at::Tensor statics_;
  at::Tensor history_;
};

}  // namespace australis::forecast
