#include "australis/train/objective.h"

#include <ATen/ATen.h>

#include <cmath>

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

// The almost-fair CRPS of AIFS-CRPS (Lang et al. 2024, arXiv:2412.15832), with their alpha of 0.95:
// 1 - (1 - alpha) / members. The fair form leaves one member free wherever the other is right.
constexpr float kSpreadWeight = 0.975F;

/// An amount such as rain, of which the model gives the logarithm of 1 + amount / unit.
using Form = model::Normaliser::Logarithmic;

constexpr double kSteepest = 6;  // Beyond this logarithm, a loss goes on in a straight line.

Tensor logarithm(const Tensor& normalised, const Form& form) {
  return (normalised - form.zero) * form.scale;
}

// Over the mean of a log-normal, an error in the amount is of the order of an absolute error's
// slope.
double usual_amount(const Form& form) {
  return std::exp(form.scale * (form.scale / 2 - form.zero));
}

// The Poisson deviance. Its slope is the error in the amount itself, so it is least at the mean. An
// absolute error is least at the median, which is no rain at all on most days.
Tensor deviance(const Tensor& forecast, const Tensor& truth, const Form& form) {
  const auto given = logarithm(forecast, form);
  const auto wanted = logarithm(truth, form);
  const auto held = given.clamp_max(kSteepest);
  const auto loss = held.exp() * (1 + given - held) - wanted.exp() * (1 + given - wanted);
  return loss / (form.scale * usual_amount(form));
}

// The CRPS of a logarithm hardly feels the heavy falls, which make most of the total. This term is
// zero, but gives each member the deviance's slope at the other. That vanishes on average when the
// ensemble's mean is right and, unlike its own, does not draw the members together.
Tensor pull_to_total(const Tensor& pair, const Tensor& truth, const Form& form) {
  const auto values = pair.detach();
  const auto excess =
      logarithm(values, form).clamp_max(kSteepest).exp() - logarithm(truth, form).exp();
  return ((pair - values) * excess.flip(0)).mean(0) / usual_amount(form);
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
  if (options.members == 1 && options.rain_loss == RainLoss::median) return;
  for (const auto& form : network.normaliser().logarithmic()) {
    if (!variable(dataset.layout().surface[form.channel]).accumulates) continue;
    amounts_.push_back({form, channel_weights_[form.channel].clone()});
    if (options.members == 1) channel_weights_[form.channel].zero_();
  }
}

Tensor Objective::loss_of(const Tensor& state, const Tensor& truth, const Tensor& sample_weights,
                          int64_t steps) const {
  const auto field_weights = sample_weights.outer(channel_weights_).flatten() / steps;
  const auto target = truth.view({field_weights.size(0), -1});
  const bool pair = state.size(0) > truth.size(0);
  auto loss =
      pair ? ops::pair_crps(state.view({2, target.size(0), -1}), target, field_weights,
                            cell_weights_, kSpreadWeight)
           : ops::absolute_error(state.view_as(target), target, field_weights, cell_weights_);
  for (const auto& [form, weight] : amounts_) {
    const auto given = state.select(1, form.channel);
    const auto wanted = truth.select(1, form.channel);
    const auto by_cell = pair ? pull_to_total(given.unflatten(0, {2, -1}), wanted, form)
                              : deviance(given, wanted, form);
    loss = loss + weight / steps * sample_weights.dot(by_cell.flatten(1).mv(cell_weights_));
  }
  return loss;
}

Tensor Objective::operator()(const Tensor& states, const Tensor& codes,
                             const Tensor& sample_weights, Recomputation recomputation,
                             const Observer& observe) const {
  const int64_t steps = codes.size(0);
  const int64_t first_counted = loss_steps_ == LossSteps::all ? 1 : steps;
  const auto& normaliser = network_.normaliser();
  const bool pair = codes.size(1) > states.size(1);
  const auto for_each_member = [&](const Tensor& some) {
    return pair ? at::cat({some, some}, -4) : some;
  };

  const auto advance = [&](int64_t step, const Tensor& previous, const Tensor& current) {
    const auto once = [this, recomputation](const ops::TensorList& in) -> ops::TensorList {
      return {network_.advance(in[0], in[1], in[2], recomputation.blocks)};
    };
    const ops::TensorList inputs{previous, current, codes[step]};
    return (step < recomputation.steps ? ops::recompute(once, inputs) : once(inputs))[0];
  };
  const auto truth = [&](int64_t step) {
    return normaliser.normalise(states[model::kHistory + step - 1]);
  };
  const auto driver = [&](int64_t step) { return for_each_member(truth(step)); };
  ops::TensorList losses;
  forecast::roll_out(
      advance, for_each_member(normaliser.normalise(states.narrow(0, 0, model::kHistory))), steps,
      {ring_shares_, driver}, [&](int64_t step, const Tensor& state) {
        if (observe) observe(step, state.detach());
        if (step >= first_counted)
          losses.push_back(loss_of(state, truth(step), sample_weights, steps - first_counted + 1));
      });
  return at::stack(losses).sum();
}

}  // namespace australis::train
