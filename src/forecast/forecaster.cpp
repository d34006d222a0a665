#include "australis/forecast/forecaster.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "australis/forecast/rollout.h"
#include "australis/model/network.h"
#include "australis/ops/replay.h"

namespace australis::forecast {

using at::Tensor;

struct Forecaster::State {
  State(const model::Model& weights, std::shared_ptr<Frames> source, const ops::Compute& where)
      : model(weights),
        frames(std::move(source)),
        compute(where),
        network(model, frames->dataset().grid(), frames->dataset().layout(),
                frames->dataset().statics(), compute),
        advance(ops::replayed(
            [this](const ops::TensorList& in) -> ops::TensorList {
              return {network.advance(in[0], in[1], in[2])};
            },
            compute.device)) {}

  model::Model model;
  std::shared_ptr<Frames> frames;
  ops::Compute compute;
  model::Network network;
  ops::TensorFunction advance;
};

Forecaster::Forecaster(const model::Model& model, std::shared_ptr<Frames> frames,
                       const ops::Compute& compute) {
  frames->fit_cache_to(compute.device);
  state_ = std::make_unique<State>(model, std::move(frames), compute);
}

Forecaster::~Forecaster() = default;

const model::Model& Forecaster::model() const { return state_->model; }
Frames& Forecaster::frames() const { return *state_->frames; }
at::Device Forecaster::device() const { return state_->compute.device; }
Hours Forecaster::step() const { return state_->model.preset.step; }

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
  roll_out(advance, history, steps,
           [&](int64_t step, const Tensor& state) { receive(step, normaliser.physical(state)); });
}

}  // namespace australis::forecast
