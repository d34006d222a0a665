#include "australis/forecast/forecaster.h"
#include "australis/train/objective.h"
#include "support/support.h"
#include "support/tensors.h"
#include "support/weather.h"

namespace australis::train {
namespace {

using at::Tensor;
using testing::times;

TEST(EnsembleLoss, HasTheGradientThatFiniteDifferencesGiveHoweverItIsRecomputed) {
  const auto compute = ops::choose_compute("cpu", "fp32");
  auto model = testing::adapted_model(model::preset("tiny"));
  model::set_members(model, 2, 0);
  for (auto& [name, map] : model.adapter->replacements) map.mul_(20);
  const auto map = model.adapter->replacements.begin()->second.requires_grad_();
  forecast::Frames frames(testing::simulated(12, 16, 6), 1 << 20, {.width = 2});
  const auto& dataset = frames.dataset();
  model::Network network(model, dataset.grid(), dataset.layout(), dataset.statics(), compute);
  const Objective objective(network, dataset, {.members = 2}, at::kCPU, frames.boundary());
  const std::vector starts{times(1, 1).first, times(2, 2).first};
  const std::vector<model::Member> members{
      {starts[0], 0}, {starts[1], 0}, {starts[0], 1}, {starts[1], 1}};
  const auto loss = [&](Recomputation recomputation = {}) {
    return objective(frames.sequences(starts, Hours(6), -1, 4, at::kCPU),
                     network.member_codes(members, 2, 0), at::ones({2}), recomputation);
  };
  const auto gradient = [&](Recomputation recomputation) {
    map.mutable_grad() = at::zeros_like(map);
    loss(recomputation).backward();
    return map.grad();
  };
  const auto found = gradient({});
  EXPECT_LT(testing::relative_error(gradient({1, true}), found), 1e-4);

  const at::NoGradGuard no_grad;
  const auto moved = [&](double distance) {
    map.add_(found / found.norm(), distance);
    network.refresh();
    return loss().item<double>();
  };
  const double ahead = moved(0.5);
  EXPECT_NEAR((ahead - moved(-1)) / found.norm().item<double>(), 1, 0.03);
}

// Showers that nothing foretells: 5 mm in a fifth of the cells. Returns the forecasts' rain.
Tensor learnt_showers(TrainOptions options) {
  const auto weather = testing::simulated(12, 12, 200, {{"2t", "tp"}, {"t"}, {"lsm"}, {850}});
  data::Contents contents{weather->grid(), weather->layout(), weather->times(),
                          weather->read(weather->times()), weather->statics()};
  at::manual_seed(0);
  contents.values.select(1, 1).copy_(0.005 *
                                     (at::rand({200, options.members > 1 ? 1 : 12, 1}) < 0.2));
  const auto frames = std::make_shared<forecast::Frames>(data::in_memory(contents));
  auto model = model::fresh_model(model::preset("tiny"), 0);
  model.adapter = model::new_adapter(model, {}, 0);
  options.period = times(0, 199);
  options.hold_out = false;
  options.rollout_steps = 1;
  options.variable_weights = {{"2t", 0}, {"t", 0}};
  options.learning_rate = 1e-2;
  train(model, frames, ops::choose_compute(), options);
  Tensor rain;
  forecast::Forecaster(model, frames, ops::choose_compute(), Time::min(), {options.members})
      .run(std::span(weather->times()).subspan(1, 40), 1,
           [&](int64_t, const Tensor& state) { rain = state.select(1, 1).cpu(); });
  return rain;
}

TEST(Rain, KeepsItsTotalUnlessTheMedianIsAskedFor) {
  EXPECT_NEAR(learnt_showers({.max_steps = 200}).mean().item<double>(), 1e-3, 2.5e-4);
  EXPECT_LT(learnt_showers({.rain_loss = RainLoss::median, .max_steps = 200}).mean().item<double>(),
            2e-4);
}

TEST(Rain, FallsInSomeMembersOfAnEnsembleAndNotInOthers) {
  const auto rain = learnt_showers({.members = 16, .max_steps = 600}).mean({1, 2});
  EXPECT_NEAR((rain > 1e-3).to(at::kFloat).mean().item<double>(), 0.2, 0.12);
  EXPECT_GT((rain < 3e-4).to(at::kFloat).mean().item<double>(), 0.55);
}

}  // namespace
}  // namespace australis::train
