#include "forecast/trial_step.h"

#include <ATen/ATen.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "australis/core/error.h"

namespace australis::forecast {
namespace {

Window middle_of(const Grid& grid, int64_t patch, int64_t patches) {
  const int64_t rows = std::min(grid.rows(), patches * patch);
  const int64_t columns = std::min(grid.columns(), patches * patch);
  return {(grid.rows() - rows) / (2 * patch) * patch,
          (grid.columns() - columns) / (2 * patch) * patch, rows, columns};
}

}  // namespace

std::optional<TrialStep> TrialStep::find(const model::Model& model, Frames& frames, Time near,
                                         int64_t patches) {
  constexpr int kMostTries = 16;
  const auto& held = frames.dataset().times();
  const Hours step = model.preset.step;
  int tries = 0;
  for (auto start = std::ranges::lower_bound(held, near); start != held.end(); ++start) {
    if (!std::ranges::binary_search(held, *start - step)) continue;
    try {
      return TrialStep(model, frames.dataset(), *start,
                       frames.sequences({&*start, 1}, step, -1, model::kHistory, at::kCPU),
                       patches);
    } catch (const Error& error) {
      spdlog::debug("{}", error.what());
      if (++tries == kMostTries) break;
    }
  }
  return std::nullopt;
}

TrialStep::TrialStep(const model::Model& model, const data::Dataset& dataset, Time start,
                     const at::Tensor& history, int64_t patches)
    : model_(model), layout_(model::layout_for(model, dataset.layout())), start_(start) {
  const auto window = middle_of(dataset.grid(), model.preset.patch, patches);
  grid_ = dataset.grid().crop(window);
  statics_ = window.of(dataset.statics()).contiguous();
  history_ = window.of(history).index_select(2, at::tensor(dataset.layout().positions_of(layout_)));
}

at::Tensor TrialStep::advance(const model::Network& network, at::Device device) const {
  const auto history = network.normaliser().normalise(history_.to(device));
  return network.advance(history[0], history[1], network.time_codes({&start_, 1}, 1)[0].to(device));
}

at::Tensor TrialStep::run(const ops::Compute& compute) const {
  const at::NoGradGuard no_grad;
  return advance(model::Network(model_, grid_, layout_, statics_, compute), compute.device).cpu();
}

TrialStep::Learned TrialStep::learn(const ops::Compute& compute, at::Tensor pull) const {
  const at::AutoGradMode record(true);
  auto trained = model_;
  // These share their values with the model's own tensors, but not their gradients.
  const auto enrol = [](at::Tensor& tensor) {
    tensor = tensor.detach().requires_grad_();
    tensor.mutable_grad() = at::zeros_like(tensor);
  };
  for (auto& [name, layer] : trained.adapter->layers) {
    enrol(layer.a);
    enrol(layer.b);
  }
  for (auto& [name, tensor] : trained.adapter->replacements) enrol(tensor);

  model::Network network(trained, grid_, layout_, statics_, compute);
  const auto state = advance(network, at::kCPU);
  if (!pull.defined())
    pull = (state.detach() - network.normaliser().normalise(history_[1])).sign() / 10;
  if (state.requires_grad()) state.backward(pull);
  network.finish_gradients();
  Learned learned{state.detach(), pull};
  for (const auto& tensor : trained.adapter->tensors()) learned.gradients.push_back(tensor.grad());
  return learned;
}

}  // namespace australis::forecast
