#pragma once

#include <future>
#include <limits>

#include "australis/core/error.h"
#include "australis/core/progress.h"
#include "australis/ops/operators.h"
#include "train/memory_plan.h"
#include "train/optimiser.h"
#include "train/replay_buffer.h"

namespace australis::train {

struct Update {
  double loss = 0;
  double gradient_norm = 0;
};

struct LearningRates {
  double usual = 0;
  double whole = usual;  ///< For the base's own weights.

  LearningRates operator*(double factor) const { return {usual * factor, whole * factor}; }
};

/// Stands for a loss that is not finite: it loses every comparison, and JSON can hold it.
inline constexpr double kNotFinite = std::numeric_limits<double>::max();

struct Evaluation {
  double loss = 0;  ///< May be kNotFinite.
  /// RMSE over the region in physical units, of the mean if it is an ensemble: float64 (leads,
  /// channels), on the CPU.
  at::Tensor errors;
  at::Tensor persistence;
};

/// An update's loss or gradient was not finite.
class NotFinite : public Error {
 public:
  using Error::Error;
};

/// A network with its optimiser: it turns starts into updates, or into a loss. Ranks are all given
/// the same starts, and each works on its share.
class Learner {
 public:
  /// Without a `plan`, it makes one for the memory that is free.
  Learner(const model::Model& model, std::shared_ptr<forecast::Frames> frames,
          const ops::Compute& compute, const TrainOptions& options,
          const std::optional<MemoryPlan>& plan = {});

  at::Device device() const { return device_; }
  const MemoryPlan& plan() const { return plan_; }
  const Optimiser& optimiser() const { return optimiser_; }
  forecast::Frames& frames() const { return *frames_; }
  const model::Network& network() const { return network_; }

  /// All that later updates depend on, by name.
  weights::Tensors state() const;
  void restore(const weights::Tensors& saved);
  /// Forgets every update, and begins again from `initial`.
  void restart(const model::Adapter& initial);

  /// The length of the roll-outs in later updates.
  void set_rollout_steps(int64_t steps) { training_steps_ = steps; }

  /// One optimiser step, whose `number` counts from 1. `upcoming` is fetched meanwhile.
  /// If it throws, the state is as it was.
  Update update(std::span<const Time> starts, std::span<const Time> upcoming, LearningRates rates,
                int64_t number);
  /// Means over the starts, without gradients. `progress` advances by this rank's starts.
  Evaluation evaluate(std::span<const Time> starts, int64_t steps, Progress* progress = nullptr);

 private:
  struct PassShape {
    int64_t samples;
    int64_t steps;
    int64_t round = 0;  ///< Of an ensemble's noise.
  };

  /// The sum over passes, in each of which a sample has `weight`.
  at::Tensor accumulate(const ops::TensorFunction& pass, PassShape shape,
                        std::span<const Time> starts, std::span<const Time> upcoming,
                        double weight);
  /// As accumulate, for the next step of each draw. Writes the last two states of each
  /// to `reached`.
  at::Tensor accumulate_replayed(std::span<const ReplayBuffer::Draw> all_draws,
                                 std::span<const Time> upcoming, double weight,
                                 ops::TensorList& reached);
  std::vector<Time> pass_starts(std::span<const Time> starts, int64_t samples) const;
  at::Tensor codes(const std::vector<Time>& starts, PassShape shape) const;
  at::Tensor fetch(const std::vector<Time>& starts, int64_t steps) const;

  std::shared_ptr<forecast::Frames> frames_;
  at::Device device_;
  Hours step_;
  bool ensemble_;
  uint64_t seed_;
  int64_t training_steps_;
  MemoryPlan plan_;
  Optimiser optimiser_;
  model::Network network_;
  Objective objective_;
  std::optional<ReplayBuffer> replay_;
  ops::TensorFunction training_pass_;
  ops::TensorFunction finish_;
  double first_loss_scale_ = 1;
  double loss_scale_ = 1;
  std::vector<Time> fetching_starts_;
  int64_t fetching_steps_ = 0;
  std::future<at::Tensor> fetching_;
};

}  // namespace australis::train
