#pragma once

#include <future>

#include "australis/ops/operators.h"
#include "train/memory_plan.h"
#include "train/optimiser.h"

namespace australis::train {

struct Update {
  double loss = 0;
  double gradient_norm = 0;
};

/// A network with its optimiser: it turns starts into updates, or into a loss.
class Learner {
 public:
  Learner(const model::Model& model, std::shared_ptr<forecast::Frames> frames,
          const ops::Compute& compute, const TrainOptions& options);

  const MemoryPlan& plan() const { return plan_; }
  const Optimiser& optimiser() const { return optimiser_; }

  /// One optimiser step, whose `number` counts from 1. `upcoming` is fetched meanwhile.
  Update update(std::span<const Time> starts, std::span<const Time> upcoming, double learning_rate,
                int64_t number);
  /// The mean loss, without gradients.
  double evaluate(std::span<const Time> starts);

 private:
  /// The sum over passes, in each of which a sample has `weight`.
  at::Tensor accumulate(const ops::TensorFunction& pass, std::span<const Time> starts,
                        std::span<const Time> upcoming, double weight);
  std::vector<Time> pass_starts(std::span<const Time> starts) const;
  ops::TensorList fetch(const std::vector<Time>& starts) const;

  std::shared_ptr<forecast::Frames> frames_;
  at::Device device_;
  Hours step_;
  int64_t rollout_steps_;
  MemoryPlan plan_;
  Optimiser optimiser_;
  model::Network network_;
  Objective objective_;
  ops::TensorFunction training_pass_;
  ops::TensorFunction evaluation_pass_;
  ops::TensorFunction finish_;
  double loss_scale_ = 1;
  std::vector<Time> fetching_starts_;
  std::future<ops::TensorList> fetching_;
};

}  // namespace australis::train
