#include "australis/ops/operators.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "australis/core/error.h"
#include "ops/record.h"

namespace australis::ops {
namespace {

using at::Tensor;

bool trained(const Tensor& tensor) { return tensor.defined() && tensor.requires_grad(); }

// Any of the layer's trained tensors: as an input, it makes autograd visit the layer.
Tensor anchor(const Layer& layer) {
  if (layer.adapter && trained(layer.adapter->a)) return layer.adapter->a;
  return trained(layer.bias) ? layer.bias : layer.weight;
}

bool needs_input(const Layer& layer) {
  return trained(layer.weight) || (layer.adapter && trained(layer.adapter->a));
}

const Tensor& gradient_of(const Tensor& leaf) {
  if (!leaf.grad().defined()) leaf.mutable_grad() = at::zeros_like(leaf);
  return leaf.grad();
}

void add_layer_gradients(const Tensor& dy, const Tensor& x, const Layer& layer) {
  const auto& kernels = kernels_for(dy.device());
  if (trained(layer.weight)) kernels.add_weight_gradient(dy, x, layer, gradient_of(layer.weight));
  if (trained(layer.bias)) gradient_of(layer.bias).add_(dy.sum(0, false, at::kFloat));
  if (layer.adapter && trained(layer.adapter->a)) {
    kernels.add_adapter_gradients(dy, x, layer, gradient_of(layer.adapter->a),
                                  gradient_of(layer.adapter->b));
  }
}

// Adds the gradients of both layers, and returns that of `before_gelu`.
Tensor mlp_gradients(const Tensor& dy, const Tensor& x, const Tensor& before_gelu,
                     const Layer& first, const Layer& second) {
  const auto& kernels = kernels_for(dy.device());
  const auto just_adapted = [](const Layer& layer) {
    return needs_input(layer) && !trained(layer.weight) && !trained(layer.bias);
  };
  const auto sums = [](const Layer& layer) {
    return LowRank{gradient_of(layer.adapter->a), gradient_of(layer.adapter->b)};
  };
  if (just_adapted(first) && just_adapted(second)) {
    return kernels.adapted_mlp_gradients(dy, x, before_gelu, first, second,
                                         {sums(first), sums(second)});
  }
  const auto hidden = kernels.gelu_gradient(dy, second, before_gelu, needs_input(second));
  add_layer_gradients(dy, hidden.activated, second);
  add_layer_gradients(hidden.before_gelu, x, first);
  return hidden.before_gelu;
}

void check_operand(std::string_view operation, const Tensor& x, const Layer& layer) {
  if (x.dim() != 2 || x.size(1) != layer.weight.size(1) || !x.is_contiguous() ||
      x.scalar_type() != operand_type(layer.format)) {
    fail("{}: expected contiguous {} rows of {} values, but found {} {}.", operation,
         c10::toString(operand_type(layer.format)), layer.weight.size(1),
         c10::toString(x.scalar_type()), c10::str(x.sizes()));
  }
}

// Kernels take raw pointers, so a wrong shape would read out of bounds. A size of -1 stands for
// any.
void check_shape(std::string_view operation, std::string_view argument, const Tensor& x,
                 at::IntArrayRef shape, std::optional<at::ScalarType> type = {}) {
  const auto fits = [](int64_t wanted, int64_t size) { return wanted < 0 || wanted == size; };
  if (x.defined() && std::ranges::equal(shape, x.sizes(), fits) && x.is_contiguous() &&
      (type ? x.scalar_type() == *type : x.is_floating_point()))
    return;
  fail("{}: expected `{}` to be contiguous {} of shape {}, but found {}.", operation, argument,
       type ? c10::toString(*type) : "floats", c10::str(shape),
       x.defined() ? c10::str(x.scalar_type(), " ", x.sizes(), " with strides ", x.strides())
                   : "nothing");
}

void check_target(std::string_view loss, const Tensor& target, const Tensor& field_weights,
                  const Tensor& cell_weights) {
  check_shape(loss, "target", target, {-1, -1}, at::kFloat);
  check_shape(loss, "field_weights", field_weights, {target.size(0)}, at::kFloat);
  check_shape(loss, "cell_weights", cell_weights, {target.size(1)}, at::kFloat);
}

// A loss's kernel gives its gradient along with its value.
Tensor record_loss(const Tensor& prediction,
                   const std::function<LossResult(const Kernels&)>& loss) {
  return record(
      {prediction},
      [&](bool /*keep*/) -> Forward {
        const auto result = loss(kernels_for(prediction.device()));
        return {{result.value}, {result.gradient}};
      },
      [](const TensorList& dy, const TensorList& kept) -> TensorList {
        return {kept[0] * dy[0]};
      })[0];
}

}  // namespace

Tensor linear(const Tensor& x, const Layer& layer, at::ScalarType type) {
  check_operand("linear", x, layer);
  const auto& kernels = kernels_for(x.device());
  return record(
      {x, anchor(layer)},
      [&](bool /*keep*/) -> Forward {
        return {{kernels.linear(x, layer, type)}, {needs_input(layer) ? x : Tensor()}};
      },
      [&kernels, &layer, of_x = trained(x)](const TensorList& dy,
                                            const TensorList& kept) -> TensorList {
        const auto operand = dy[0].to(operand_type(layer.format));
        add_layer_gradients(operand, kept[0], layer);
        return {of_x ? kernels.input_gradient(operand, layer) : Tensor(), {}};
      })[0];
}

Tensor mlp(const Tensor& x, const Layer& first, const Layer& second) {
  check_operand("mlp", x, first);
  if (second.weight.size(1) != first.weight.size(0) || second.format != first.format) {
    fail("mlp: expected a second layer of {} inputs in {}, but found {} in {}.",
         first.weight.size(0), to_string(first.format), second.weight.size(1),
         to_string(second.format));
  }
  const auto& kernels = kernels_for(x.device());
  return record(
      {x, anchor(first), anchor(second)},
      [&](bool keep) -> Forward {
        const auto result = kernels.mlp(x, first, second, keep);
        const bool of_use = needs_input(first) || !result.before_gelu.defined();
        return {{result.output}, {of_use ? x : Tensor(), result.before_gelu}};
      },
      [&kernels, &first, &second, of_x = trained(x)](const TensorList& dy,
                                                     const TensorList& kept) -> TensorList {
        const auto d_hidden = mlp_gradients(
            dy[0], kept[0],
            kept[1].defined() ? kept[1] : kernels.linear(kept[0], first, dy[0].scalar_type()),
            first, second);
        return {of_x ? kernels.input_gradient(d_hidden, first) : Tensor(), {}, {}};
      })[0];
}

Tensor window_attention(const Tensor& qkv, const Tensor& padding, const Windows& windows,
                        int64_t heads) {
  check_shape("window_attention", "qkv", qkv, {windows.token_count, -1});
  check_shape("window_attention", "padding", padding, {qkv.size(1)}, at::kFloat);
  if (heads < 1 || qkv.size(1) % (3 * heads) != 0) {
    fail(
        "window_attention: expected rows that split into q, k and v of {} heads, but found {} "
        "values.",
        heads, qkv.size(1));
  }
  const auto& kernels = kernels_for(qkv.device());
  return record(
      {qkv, padding},
      [&](bool keep) -> Forward {
        const auto result = kernels.window_attention(qkv, padding, windows, heads, keep);
        return {{result.output}, {qkv, padding, result.output, result.log_sum}};
      },
      [&kernels, windows, heads, of_padding = trained(padding)](
          const TensorList& dy, const TensorList& kept) -> TensorList {
        const auto gradient = kernels.window_attention_gradient(
            dy[0], kept[0], kept[1], {kept[2], kept[3]}, windows, heads, of_padding);
        return {gradient.qkv, gradient.padding};
      })[0];
}

Tensor level_attention(const Tensor& keys, const Tensor& bias, int64_t queries, int64_t heads,
                       int64_t width) {
  check_shape("level_attention", "keys", keys, {-1, -1, -1});
  check_shape("level_attention", "bias", bias, {keys.size(0), keys.size(2)}, at::kFloat);
  if (queries < 1 || heads < 1 || width % heads != 0 || keys.size(2) < width + queries * heads) {
    fail(
        "level_attention: expected rows that hold {} values and the scores of {} queries in {} "
        "heads, but found {} values.",
        width, queries, heads, keys.size(2));
  }
  const auto& kernels = kernels_for(keys.device());
  return record(
      {keys, bias},
      [&](bool /*keep*/) -> Forward {
        return {{kernels.level_attention(keys, bias, queries, heads, width)}, {keys, bias}};
      },
      [&kernels, heads, of_bias = trained(bias)](const TensorList& dy,
                                                 const TensorList& kept) -> TensorList {
        const auto gradient = kernels.level_attention_gradient(dy[0], kept[0], kept[1], heads);
        return {gradient, of_bias ? gradient.sum(1, false, at::kFloat) : Tensor()};
      })[0];
}

Stream norm(const Tensor& x, const Affine& affine, const Tensor& residual, StreamRequest request) {
  check_shape("norm", "x", x, {-1, -1});
  std::vector shape{x.size(1)};
  if (affine.run > 0) shape.insert(shape.begin(), -1);
  check_shape("norm", "scale", affine.scale, shape, at::kFloat);
  check_shape("norm", "shift", affine.shift, affine.scale.sizes(), at::kFloat);
  if (affine.run > 0 &&
      (affine.scale.size(0) == 0 || x.size(0) % (affine.scale.size(0) * affine.run) != 0)) {
    fail("norm: expected whole runs of {} rows for each of {} samples, but found {} rows.",
         affine.run, affine.scale.size(0), x.size(0));
  }
  if (residual.defined()) {
    check_shape("norm", "residual", residual, {-1, x.size(1)}, at::kFloat);
    if (residual.size(0) == 0 || x.size(0) % residual.size(0) != 0)
      fail("norm: expected a residual whose rows divide {}, but found {}.", x.size(0),
           residual.size(0));
  }
  const auto& kernels = kernels_for(x.device());
  const bool shared = request.operand == at::kFloat;
  if (shared) request = {.precise = true};
  const auto outputs = record(
      {x, affine.scale, affine.shift, residual},
      [&](bool /*keep*/) -> Forward {
        const auto y = kernels.norm(x, affine, residual, request);
        return {{y.precise, y.operand}, {x, affine.scale}};
      },
      [&kernels, run = affine.run, residual_rows = trained(residual) ? residual.size(0) : 0,
       of_affine = trained(affine.scale) || trained(affine.shift)](
          const TensorList& dy, const TensorList& kept) -> TensorList {
        auto gradient = kernels.norm_gradient({dy[0], dy[1]}, kept[0], {kept[1], {}, run},
                                              residual_rows > 0, of_affine);
        if (residual_rows > 0 && residual_rows < kept[0].size(0)) {
          gradient.residual = gradient.residual.unflatten(0, {residual_rows, -1}).sum(1);
        }
        return {gradient.input, gradient.scale, gradient.shift, gradient.residual};
      });
  return {outputs[0], outputs[shared ? 0 : 1]};
}

Tensor gather_rows(const Tensor& x, const RowMap& map) {
  check_shape("gather_rows", "x", x, {map.destinations.numel(), -1});
  const auto& kernels = kernels_for(x.device());
  return record(
      {x}, [&](bool /*keep*/) -> Forward { return {{kernels.gather_rows(x, map.sources)}, {}}; },
      [&kernels, map](const TensorList& dy, const TensorList& /*kept*/) -> TensorList {
        return {kernels.gather_rows(dy[0], map.destinations)};
      })[0];
}

Tensor absolute_error(const Tensor& prediction, const Tensor& target, const Tensor& field_weights,
                      const Tensor& cell_weights) {
  check_target("absolute_error", target, field_weights, cell_weights);
  check_shape("absolute_error", "prediction", prediction, target.sizes(), at::kFloat);
  return record_loss(prediction, [&](const Kernels& kernels) {
    return kernels.absolute_error(prediction, target, field_weights, cell_weights);
  });
}

Tensor pair_crps(const Tensor& pair, const Tensor& target, const Tensor& field_weights,
                 const Tensor& cell_weights, float spread_weight) {
  check_target("pair_crps", target, field_weights, cell_weights);
  check_shape("pair_crps", "pair", pair, {2, target.size(0), target.size(1)}, at::kFloat);
  return record_loss(pair, [&](const Kernels& kernels) {
    return kernels.pair_crps(pair, target, field_weights, cell_weights, spread_weight);
  });
}

}  // namespace australis::ops
