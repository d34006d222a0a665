#include "australis/train/objective.h"

#include <ATen/ATen.h>

#include "australis/forecast/rollout.h"
#include "australis/ops/operators.h"
#include "train/loss_weights.h"

namespace australis::train {
namespace {

using at::Tensor;

Tensor cell_weights(const Grid& grid, const Window& region) {
  const auto weights = at::zeros({grid.rows(), grid.columns()});
  region.of(weights).fill_(1 / static_cast<double>(region.rows * region.columns));
  return weights.flatten();
}

}  // namespace

Objective::Objective(const model::Network& network, const data::Dataset& dataset,
                     const TrainOptions& options, at::Device device,
                     const forecast::Boundary& boundary)
    : network_(network),
      loss_steps_(options.loss_steps),
      channel_weights_(
          channel_weights(dataset.layout(), options.variable_weights.value_or(VariableWeights()))
              .to(device)),
      cell_weights_(cell_weights(dataset.grid(), boundary.region(dataset)).to(device)),
      ring_shares_(boundary.shares(dataset.grid(), device)) {
  if (options.loss_units == LossUnits::physical) channel_weights_ *= network.normaliser().units();
}

Tensor Objective::operator()(const Tensor& states, const Tensor& time_codes,
                             const Tensor& sample_weights, Recomputation recomputation,
                             const Observer& observe) const {
  const int64_t steps = time_codes.size(0);
  const int64_t first_counted = loss_steps_ == LossSteps::all ? 1 : steps;
  const auto field_weights =
      sample_weights.outer(channel_weights_).flatten() / (steps - first_counted + 1);
  const auto& normaliser = network_.normaliser();
  const auto as_fields = [](const Tensor& state) {
    return state.view({state.size(0) * state.size(1), -1});
  };

  const auto advance = [&](int64_t step, const Tensor& previous, const Tensor& current) {
    const auto once = [this, recomputation](const ops::TensorList& in) -> ops::TensorList {
      return {network_.advance(in[0], in[1], in[2], recomputation.blocks)};
    };
    const ops::TensorList inputs{previous, current, time_codes[step]};
    return (step < recomputation.steps ? ops::recompute(once, inputs) : once(inputs))[0];
  };
  const auto truth = [&](int64_t step) {
    return normaliser.normalise(states[model::kHistory + step - 1]);
  };
  ops::TensorList losses;
  forecast::roll_out(advance, normaliser.normalise(states.narrow(0, 0, model::kHistory)), steps,
                     {ring_shares_, truth}, [&](int64_t step, const Tensor& state) {
                       if (observe) observe(step, state.detach());
                       if (step < first_counted) return;
                       losses.push_back(ops::absolute_error(
                           as_fields(state), as_fields(truth(step)), field_weights, cell_weights_));
                     });
  return at::stack(losses).sum();
}

}  // namespace australis::train
