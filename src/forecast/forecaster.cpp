#include "australis/forecast/forecaster.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "australis/core/error.h"
#include "australis/forecast/check.h"
#include "australis/forecast/climate.h"
#include "australis/forecast/rollout.h"
#include "australis/model/network.h"
#include "australis/ops/replay.h"

namespace australis::forecast {

namespace {

using at::Tensor;

// The channels of `all` that `some` has. Undefined if that is every one.
Tensor positions_in(const Layout& all, const Layout& some, at::Device device) {
  if (all == some) return {};
  const auto channels = all.channels();
  std::vector<int64_t> positions;
  for (const auto& channel : some.channels())
    positions.push_back(std::ranges::find(channels, channel) - channels.begin());
  return at::tensor(positions).to(device);
}

}  // namespace

void require_fit(const model::Model& model, const Frames& frames) {
  const auto* made = model.tuning();
  if (made == nullptr) return;
  model::layout_for(model, frames.dataset().layout());
  const auto* what = model.adapter ? "adapter" : "checkpoint";
  if (!model.adapter && made->wrap_longitude != model.wrap_longitude) {
    fail<ConfigError>("The checkpoint was trained with model.wrap_longitude: {}. Set it so.",
                      made->wrap_longitude);
  }
  const int64_t trained = made->boundary_width;
  const int64_t given = frames.boundary().width;
  if (trained > 0 && given == 0) {
    fail<ConfigError>(
        "The {} was trained with boundaries, and cannot run without them. Set boundary.width: "
        "{}, and boundary.driver to `analysis` or to global forecast files.",
        what, trained);
  }
  if (trained > 0 && trained != given)
    spdlog::warn("The {} was trained with boundary.width: {}, not {}.", what, trained, given);
}

struct Forecaster::State {
  State(const model::Model& weights, std::shared_ptr<Frames> source, const ops::Compute& where)
      : model(weights),
        frames(std::move(source)),
        compute(where),
        layout(model::layout_for(model, frames->dataset().layout())),
        channels(positions_in(frames->dataset().layout(), layout, compute.device)),
        shares(frames->boundary().shares(frames->dataset().grid(), compute.device)),
        network(model, frames->dataset().grid(), layout, frames->dataset().statics(), compute),
        advance(ops::replayed(
            [this](const ops::TensorList& in) -> ops::TensorList {
              return {network.advance(in[0], in[1], in[2])};
            },
            compute.device)) {}

  Tensor taken(const Tensor& states) const {
    return channels.defined() ? states.index_select(-3, channels) : states;
  }

  model::Model model;
  std::shared_ptr<Frames> frames;
  ops::Compute compute;
  Layout layout;
  Tensor channels;
  Tensor shares;
  model::Network network;
  ops::TensorFunction advance;
};

Forecaster::Forecaster(const model::Model& model, std::shared_ptr<Frames> frames,
                       const ops::Compute& compute) {
  require_fit(model, *frames);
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

Digest Forecaster::identity() const {
  const auto& dataset = frames().dataset();
  const auto& boundary = frames().boundary();
  auto named = model().parameters;
  named["statics"] = dataset.statics();
  auto text = fmt::format(
      "{}", std::tuple(model().preset.name, model().wrap_longitude, to_string(state_->compute),
                       dataset.grid().latitudes, dataset.grid().longitudes, layout().surface,
                       layout().upper_air, layout().statics, layout().levels, boundary.width,
                       boundary.future_analyses()));
  if (const auto& adapter = model().adapter) {
    text += fmt::format(" {} {}", adapter->rank, adapter->alpha);
    for (const auto& [name, added] : adapter->added_variables) {
      text += fmt::format(" {} {} {} {}", name, added.statistics.location, added.statistics.scale,
                          added.log_unit);
    }
    for (const auto& [name, tensor] : adapter->named_tensors()) named["adapter " + name] = tensor;
  }
  std::vector<Tensor> tensors;
  for (const auto& [name, tensor] : named) {
    text += name;
    tensors.push_back(tensor.cpu());
  }
  return digest(fmt::format("{} {}", text, digests(tensors)));
}

void Forecaster::run(std::span<const Time> starts, int64_t steps, const Receiver& receive) {
  const at::NoGradGuard no_grad;
  const auto& normaliser = state_->network.normaliser();
  const auto history = normaliser.normalise(
      state_->taken(frames().sequences(starts, step(), -1, model::kHistory, device())));
  const auto codes = state_->network.time_codes(starts, steps).to(device());
  const auto advance = [&](int64_t step, const Tensor& previous, const Tensor& current) {
    return state_->advance({previous, current, codes[step]})[0];
  };
  const auto driver = [&](int64_t number) {
    return normaliser.normalise(
        state_->taken(frames().driver_states(starts, step(), number, steps, device())));
  };
  roll_out(advance, history, steps, {state_->shares, driver},
           [&](int64_t step, const Tensor& state) { receive(step, normaliser.physical(state)); });
}

std::optional<std::string> Forecaster::find_divergence(const Tensor& states,
                                                       std::span<const Time> starts, int64_t number,
                                                       int64_t steps) const {
  const auto& grid = frames().dataset().grid();
  const Hours lead = number * step();
  if (auto fault = find_unphysical(states, layout(), grid, starts, lead)) return fault;

  // A forecast that has left the climate does not come back, so one look a day serves.
  const bool due = number == steps || lead % Hours(24) == Hours(0);
  const auto region = frames().region();
  const auto* made = model().tuning();
  if (!due || made == nullptr || made->region != grid.crop(region).box()) return std::nullopt;
  const auto initial = [&] {
    return region.of(state_->taken(frames().sequences(starts, step(), 0, 1, device())[0]));
  };
  return find_outside_climate(region.of(states), layout(), made->climate, initial, starts, lead);
}

}  // namespace australis::forecast
