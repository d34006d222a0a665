#include "australis/forecast/forecaster.h"

#include <ATen/ATen.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "australis/core/error.h"
#include "australis/forecast/check.h"
#include "australis/forecast/rollout.h"
#include "australis/model/network.h"
#include "australis/ops/replay.h"

namespace australis::forecast {

namespace {

using at::Tensor;

void check_adapter(const model::Adapter& adapter, const Frames& frames) {
  const int64_t trained = adapter.provenance.boundary_width;
  const int64_t given = frames.boundary().width;
  if (trained > 0 && given == 0) {
    fail<ConfigError>(
        "The adapter was trained with boundaries, and cannot run without them. Set boundary.width: "
        "{}, and boundary.driver to `analysis` or to global forecast files.",
        trained);
  }
  if (trained > 0 && trained != given)
    spdlog::warn("The adapter was trained with boundary.width: {}, not {}.", trained, given);
}

}  // namespace

struct Forecaster::State {
  State(const model::Model& weights, std::shared_ptr<Frames> source, const ops::Compute& where)
      : model(weights),
        frames(std::move(source)),
        compute(where),
        layout(frames->dataset().layout()),
        shares(frames->boundary().shares(frames->dataset().grid(), compute.device)),
        network(model, frames->dataset().grid(), layout, frames->dataset().statics(), compute),
        advance(ops::replayed(
            [this](const ops::TensorList& in) -> ops::TensorList {
              return {network.advance(in[0], in[1], in[2])};
            },
            compute.device)) {}

  model::Model model;
  std::shared_ptr<Frames> frames;
  ops::Compute compute;
  Layout layout;
  Tensor shares;
  model::Network network;
  ops::TensorFunction advance;
};

Forecaster::Forecaster(const model::Model& model, std::shared_ptr<Frames> frames,
                       const ops::Compute& compute) {
  if (model.adapter) check_adapter(*model.adapter, *frames);
  frames->fit_cache_to(compute.device);
  state_ = std::make_unique<State>(model, std::move(frames), compute);
}

Forecaster::~Forecaster() = default;

const model::Model& Forecaster::model() const { return state_->model; }
Frames& Forecaster::frames() const { return *state_->frames; }
at::Device Forecaster::device() const { return state_->compute.device; }
Hours Forecaster::step() const { return state_->model.preset.step; }

const Layout& Forecaster::layout() const { return state_->layout; }

int64_t Forecaster::batch_size() const {
  const auto& dataset = frames().dataset();
  const auto needs =
      model::footprint(model().preset, dataset.grid(), dataset.layout(), state_->compute);
  // A quarter of what is free leaves room for a second model, the truth and the writer.
  const int64_t fitting = ops::available_memory(device()) / 4 / needs.working;
  return std::clamp<int64_t>(fitting, 1,
                             model::efficient_batch(model().preset, dataset.grid(), device()));
}

void Forecaster::run(std::span<const Time> starts, int64_t steps, const Receiver& receive) {
  const at::NoGradGuard no_grad;
  const auto& normaliser = state_->network.normaliser();
  const auto history =
      normaliser.normalise(frames().sequences(starts, step(), -1, model::kHistory, device()));
  const auto codes = state_->network.time_codes(starts, steps).to(device());
  const auto advance = [&](int64_t step, const Tensor& previous, const Tensor& current) {
    return state_->advance({previous, current, codes[step]})[0];
  };
  const auto driver = [&](int64_t number) {
    return normaliser.normalise(frames().driver_states(starts, step(), number, steps, device()));
  };
  roll_out(advance, history, steps, {state_->shares, driver},
           [&](int64_t step, const Tensor& state) { receive(step, normaliser.physical(state)); });
}

std::optional<std::string> Forecaster::find_divergence(const Tensor& states,
                                                       std::span<const Time> starts, int64_t number,
                                                       int64_t /*steps*/) const {
  return find_unphysical(states, layout(), frames().dataset().grid(), starts, number * step());
}

}  // namespace australis::forecast
