#include "model/binder.h"

#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>

#include <ranges>

#include "model/parameters.h"

namespace australis::model {

using at::Tensor;

Binder::Binder(Model model, const ops::Compute& compute)
    : model_(std::move(model)), compute_(compute) {
  training_ = model_.adapter &&
              std::ranges::any_of(model_.adapter->tensors(),
                                  [](const Tensor& tensor) { return tensor.requires_grad(); });
}

const Tensor& Binder::stored(const std::string& name) const {
  const bool replaced = model_.adapter && model_.adapter->replacements.contains(name);
  return (replaced ? model_.adapter->replacements : model_.parameters).at(name);
}

Tensor Binder::parameter(const std::string& name) {
  auto& tensor = on_device_[name];
  if (!tensor.defined()) tensor = stored(name).to(compute_.device);
  return tensor;
}

std::optional<ops::LowRank> Binder::adapter(const std::string& module) {
  if (!model_.adapter || !model_.adapter->layers.contains(module)) return std::nullopt;
  if (!adapters_on_device_.contains(module)) {
    const auto& [a, b, scale] = model_.adapter->layers.at(module);
    adapters_on_device_[module] = {a.to(compute_.device), b.to(compute_.device), scale};
  }
  return adapters_on_device_.at(module);
}

Tensor Binder::weight(const std::string& module) {
  const auto base = parameter(module + ".weight");
  const auto low_rank = adapter(module);
  return low_rank ? base.addmm(low_rank->b, low_rank->a, 1, low_rank->scale) : base;
}

Tensor Binder::apply(const std::string& module, const Tensor& x) {
  const auto y = at::linear(x, parameter(module + ".weight"), parameter(module + ".bias"));
  const auto low_rank = adapter(module);
  return low_rank ? y.add(at::linear(at::linear(x, low_rank->a), low_rank->b), low_rank->scale) : y;
}

Tensor Binder::constant(const Formula& formula) {
  const at::AutoGradMode see_what_is_trained(true);
  const auto computed = formula();
  if (!computed.requires_grad()) return computed.contiguous();
  auto value = computed.detach().clone(at::MemoryFormat::Contiguous);
  value.set_requires_grad(true);
  value.mutable_grad() = at::zeros_like(value);
  changing_constants_.push_back({formula, value});
  return value;
}

ops::Affine Binder::affine(const std::string& module) {
  return {parameter(module + ".weight"), parameter(module + ".bias")};
}

// The published adapters have alpha equal to their rank, so a scale of 1.
Tensor Binder::weight_before_adapter(const std::string& module) {
  auto base = stored(module + ".weight").to(compute_.device);
  const auto own = own_lora_prefix(module);
  if (!model_.parameters.contains(own + "A")) return base;
  return constant(
      [base, a = parameter(own + "A"), b = parameter(own + "B")] { return base.addmm(b, a); });
}

const ops::Layer& Binder::layer(const std::string& module, ops::Format format,
                                bool int8_gradients) {
  const auto bias = module + ".bias";
  return add({.weight = weight_before_adapter(module),
              .bias = model_.parameters.contains(bias) ? parameter(bias) : Tensor(),
              .adapter = adapter(module),
              .format = format,
              .int8_gradients = int8_gradients});
}

const ops::Layer& Binder::layer(Tensor weight, Tensor bias, ops::Format format) {
  return add({.weight = std::move(weight), .bias = std::move(bias), .format = format});
}

const ops::Layer& Binder::add(ops::Layer layer) {
  auto& added = layers_.emplace_back(std::move(layer));
  added.differentiable = training_;
  ops::kernels_for(compute_.device).pack(added);
  if (added.weight.requires_grad() || (added.bias.defined() && added.bias.requires_grad()) ||
      (added.adapter && added.adapter->a.requires_grad())) {
    changing_layers_.push_back(&added);
  } else if (compute_.device.is_cuda()) {
    // It is never packed again, so a small GPU need not hold more of the master than its shape.
    added.weight = added.weight.new_empty({}).expand(added.weight.sizes());
  }
  return added;
}

void Binder::finish_gradients() {
  const at::AutoGradMode record(true);
  for (const auto& [formula, value] : changing_constants_ | std::views::reverse) {
    torch::autograd::backward({formula()}, {value.grad()});
    value.grad().zero_();
  }
}

void Binder::refresh() {
  const at::NoGradGuard no_grad;
  for (const auto& [formula, value] : changing_constants_) value.copy_(formula());
  for (auto* layer : changing_layers_) ops::kernels_for(compute_.device).pack(*layer);
}

}  // namespace australis::model
