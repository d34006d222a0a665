// Linear layers, their adapters, and the MLP.
#include <ATen/core/grad_mode.h>

#include "ops/cuda/cuda_kernels.h"
#include "ops/cuda/product.h"

namespace australis::ops::cuda {
namespace {

using at::Tensor;

// Allocated once, because a captured graph remembers addresses.
struct PackedLayer : Packed {
  Tensor weight;
  Tensor bias;  // In the operand type.
  Tensor narrow_a;
  Tensor narrow_b;
};

const PackedLayer& packed(const Layer& layer) {
  return static_cast<const PackedLayer&>(*layer.packed);
}

int64_t in_whole_tiles(int64_t count) { return (count + kTile - 1) / kTile * kTile; }

bool has_fused_adapter(const Layer& layer) {
  return layer.adapter && layer.format != Format::fp32 && layer.weight.size(0) % 8 == 0 &&
         layer.weight.size(1) % 8 == 0;
}

AdapterShape adapter_shape(const Layer& layer) {
  return {static_cast<int>(layer.weight.size(1)), static_cast<int>(layer.weight.size(0)),
          static_cast<int>(layer.adapter->a.size(0)), static_cast<float>(layer.adapter->scale)};
}

std::shared_ptr<PackedLayer> allocate(const Layer& layer) {
  const auto type = operand_type(layer.format);
  auto result = std::make_shared<PackedLayer>();
  const bool as_it_is = type == at::kFloat && !layer.adapter;
  result->weight =
      as_it_is ? layer.weight.detach() : empty(layer.weight, layer.weight.sizes(), type);
  if (layer.bias.defined()) result->bias = empty(layer.bias, layer.bias.sizes(), type);
  if (has_fused_adapter(layer)) {
    const auto [in, out, rank, scale] = adapter_shape(layer);
    result->narrow_a = result->weight.new_zeros({in_whole_tiles(rank), in});
    result->narrow_b = result->weight.new_zeros({in_whole_tiles(rank), out});
  }
  return result;
}

Tensor apply(const Tensor& x, const Layer& layer, at::ScalarType type, bool gelu) {
  auto y = empty(x, {x.size(0), layer.weight.size(0)}, type);
  multiply(x, packed(layer).weight.t(), y,
           {.bias = type == at::kFloat ? layer.bias : packed(layer).bias, .gelu = gelu});
  return y;
}

struct AdapterGradients {
  AdapterGradients(const Tensor& x, const Layer& layer)
      : scratch(x.new_empty({4, packed(layer).narrow_a.size(0), in_whole_tiles(x.size(0))})),
        arguments{array(x).element, static_cast<int>(x.size(0)), adapter_shape(layer).rank} {}

  void add(int side, const Layer& layer, const Tensor& x, const Tensor& dy, const LowRank& sums) {
    const auto [in, out, rank, scale] = adapter_shape(layer);
    arguments.sides[side] = {address(x),
                             address(packed(layer).narrow_a),
                             address(scratch[side]),
                             address<float>(sums.a),
                             in,
                             scale / kAdapterGain};
    arguments.sides[side + 1] = {address(dy),
                                 address(packed(layer).narrow_b),
                                 address(scratch[side + 1]),
                                 address<float>(sums.b),
                                 out,
                                 scale};
  }

  Tensor scratch;
  AdapterGradientArguments arguments;
};

// Float32 keeps GELU's exact form, which neither the epilogue nor our kernel has.
bool has_fused_gelu(const Tensor& x, int64_t hidden) { return narrow(x) && hidden % 8 == 0; }

}  // namespace

void CudaKernels::pack(Layer& layer) const {
  const at::NoGradGuard no_grad;
  if (!layer.packed) layer.packed = allocate(layer);
  const auto& into = packed(layer);
  if (layer.bias.defined() && !has_fused_adapter(layer)) into.bias.copy_(layer.bias);
  const auto& adapter = layer.adapter;
  if (has_fused_adapter(layer)) {
    launch(into.weight, launch_fold,
           FoldArguments{array(into.weight).element, adapter_shape(layer),
                         address<float>(layer.weight), address<float>(layer.bias),
                         address<float>(adapter->a), address<float>(adapter->b), address(into.bias),
                         address(into.weight), address(into.narrow_a), address(into.narrow_b)});
  } else if (adapter) {
    into.weight.copy_(layer.weight.addmm(adapter->b, adapter->a, 1, adapter->scale));
  } else if (narrow(into.weight)) {
    into.weight.copy_(layer.weight);
  }
}

Tensor CudaKernels::linear(const Tensor& x, const Layer& layer, at::ScalarType type) const {
  return apply(x, layer, type, false);
}

Tensor CudaKernels::input_gradient(const Tensor& dy, const Layer& layer) const {
  auto dx = dy.new_empty({dy.size(0), layer.weight.size(1)});
  multiply(dy, packed(layer).weight, dx);
  return dx;
}

void CudaKernels::add_weight_gradient(const Tensor& dy, const Tensor& x, const Layer& /*layer*/,
                                      const Tensor& gradient) const {
  multiply(dy.t(), x, gradient, {.accumulate = true});
}

void CudaKernels::add_adapter_gradients(const Tensor& dy, const Tensor& x, const Layer& layer,
                                        const Tensor& da, const Tensor& db) const {
  if (!has_fused_adapter(layer)) return Kernels::add_adapter_gradients(dy, x, layer, da, db);
  AdapterGradients gradients(x, layer);
  gradients.add(0, layer, x, dy, {da, db});
  launch(x, launch_adapter_gradients, gradients.arguments);
}

Tensor CudaKernels::adapted_mlp_gradients(const Tensor& dy, const Tensor& x,
                                          const Tensor& before_gelu, const Layer& first,
                                          const Layer& second,
                                          const std::array<LowRank, 2>& sums) const {
  if (!has_fused_adapter(first) || !has_fused_adapter(second) ||
      adapter_shape(first).rank > kTile ||
      adapter_shape(first).rank != adapter_shape(second).rank) {
    return Kernels::adapted_mlp_gradients(dy, x, before_gelu, first, second, sums);
  }
  auto d_hidden = input_gradient(dy, second);
  const auto activated = at::empty_like(before_gelu);
  AdapterGradients gradients(x, first);
  gradients.add(0, first, x, d_hidden, sums[0]);
  gradients.add(2, second, activated, dy, sums[1]);
  gradients.arguments.before_gelu = address(before_gelu);
  launch(x, launch_adapter_gradients, gradients.arguments);
  return d_hidden;
}

MlpResult CudaKernels::mlp(const Tensor& x, const Layer& first, const Layer& second,
                           bool keep) const {
  if (!has_fused_gelu(x, first.weight.size(0))) return Kernels::mlp(x, first, second, keep);
  const auto type = x.scalar_type();
  // The hidden layer is a third of what training would keep, and with GELU in the epilogue,
  // computing it again costs hardly more than writing it out would.
  return {linear(apply(x, first, type, true), second, type), {}};
}

GeluGradient CudaKernels::gelu_gradient(const Tensor& dy, const Layer& second,
                                        const Tensor& before_gelu, bool activated) const {
  if (!has_fused_gelu(dy, before_gelu.size(1)))
    return Kernels::gelu_gradient(dy, second, before_gelu, activated);
  GeluGradient result{input_gradient(dy, second),
                      activated ? at::empty_like(before_gelu) : Tensor()};
  launch(dy, launch_gelu_gradient, array(before_gelu), array(result.activated),
         array(result.before_gelu), before_gelu.numel());
  return result;
}

}  // namespace australis::ops::cuda
