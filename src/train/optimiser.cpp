#include "train/optimiser.h"

#include <ATen/ATen.h>

#include <cmath>
#include <numbers>

namespace australis::train {
namespace {

using at::Tensor;

// Each tensor starts on a 64-byte line, for vector loads.
int64_t room_for(const Tensor& tensor) { return (tensor.numel() + 15) / 16 * 16; }

// The adapter, with each tensor replaced by its part of `flat`.
model::Adapter laid_over(model::Adapter adapter, const Tensor& flat) {
  int64_t offset = 0;
  const auto place = [&](Tensor& tensor) {
    // Unlike a view, this has a version of its own, which updates through `flat` leave alone.
    tensor = flat.narrow(0, offset, tensor.numel()).view(tensor.sizes()).variable_data();
    offset += room_for(tensor);
  };
  for (auto& [name, layer] : adapter.layers) {
    place(layer.a);
    place(layer.b);
  }
  for (auto& [name, tensor] : adapter.replacements) place(tensor);
  return adapter;
}

}  // namespace

Optimiser::Optimiser(const model::Adapter& initial, at::Device device, double weight_decay,
                     double clip_norm)
    : settings_{.weight_decay = static_cast<float>(weight_decay)}, clip_norm_(clip_norm) {
  const auto sources = initial.tensors();
  int64_t size = 0;
  for (const auto& source : sources) size += room_for(source);
  const auto zeros = [&] { return at::zeros({size}, at::device(device)); };
  buffers_ = {zeros(), zeros(), zeros(), zeros()};
  adapter_ = laid_over(initial, buffers_.values);

  auto values = adapter_.tensors();
  const auto gradients = laid_over(initial, buffers_.gradients).tensors();
  for (size_t i = 0; i < values.size(); ++i) {
    values[i].copy_(sources[i].detach());
    values[i].set_requires_grad(true);
    values[i].mutable_grad() = gradients[i];
  }
}

model::Adapter Optimiser::snapshot() const {
  return laid_over(adapter_, buffers_.values.to(at::kCPU, at::kFloat, false, true));
}

weights::Tensors Optimiser::state() const {
  weights::Tensors state;
  for (const auto& [kind, flat] : weights::Tensors{{"values/", buffers_.values},
                                                   {"mean/", buffers_.mean},
                                                   {"variance/", buffers_.variance}}) {
    for (const auto& [name, tensor] : laid_over(adapter_, flat).named_tensors())
      state[kind + name] = tensor;
  }
  return state;
}

Tensor Optimiser::update(const Tensor& control) const {
  const auto loss_scale = control[2];
  auto norm = buffers_.gradients.norm() / loss_scale;
  const auto clipping = clip_norm_ > 0 ? (norm + 1e-6).reciprocal().mul(clip_norm_).clamp_max(1)
                                       : at::ones_like(norm);
  const auto factor = (clipping / loss_scale).masked_fill(norm.isfinite().logical_not(), NAN);
  ops::kernels_for(norm.device())
      .adamw(buffers_, settings_, at::stack({control[0], control[1], factor}));
  return norm;
}

double learning_rate_factor(int64_t step, int64_t warmup_steps, int64_t total_steps) {
  if (step < warmup_steps) return static_cast<double>(step + 1) / static_cast<double>(warmup_steps);
  const double done =
      static_cast<double>(step - warmup_steps) / static_cast<double>(total_steps - warmup_steps);
  return (1 + std::cos(std::numbers::pi * done)) / 2;
}

}  // namespace australis::train
