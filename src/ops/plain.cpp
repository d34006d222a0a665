// The definition of every kernel, in ordinary tensor operations. Each computes in float32 from its
// rounded operands, and most gradients are simply autograd's of the forward definition.
#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>

#include "australis/ops/kernels.h"

namespace australis::ops {
namespace {

using at::Tensor;

struct PlainPacked : Packed {
  Tensor weight;
};

const Tensor& folded_weight(const Layer& layer) {
  return static_cast<const PlainPacked&>(*layer.packed).weight;
}

Tensor wide(const Tensor& x) { return x.to(at::kFloat); }

template <typename Function>
std::vector<Tensor> pull_back(Function function, std::vector<Tensor> inputs, const Tensor& dy) {
  const at::AutoGradMode record(true);
  for (auto& input : inputs) input = wide(input).detach().requires_grad_();
  return torch::autograd::grad({function(inputs)}, inputs, {wide(dy)});
}

Tensor attend_in_windows(const Tensor& qkv, const Tensor& padding, const Windows& windows,
                         int64_t heads) {
  const int64_t tokens = qkv.size(0);
  const int64_t width = qkv.size(1) / 3;
  const auto rows = windows.tokens.to(at::kLong).remainder(tokens + 1).flatten();
  const auto parts = at::cat({qkv, padding.unsqueeze(0)})
                         .index_select(0, rows)
                         .view({-1, windows.tokens.size(1), 3, heads, width / heads})
                         .permute({2, 0, 3, 1, 4});
  const auto apart = windows.groups.unsqueeze(1).ne(windows.groups.unsqueeze(2)).unsqueeze(1);
  const auto scores =
      parts[0].matmul(parts[1].mT()) / std::sqrt(width / heads) + apart * kMaskedScore;
  const auto mixed = scores.softmax(-1).matmul(parts[2]).transpose(1, 2).reshape({-1, width});
  return qkv.new_zeros({tokens + 1, width}).index_add(0, rows, mixed).narrow(0, 0, tokens);
}

Tensor attend_over_levels(const Tensor& keys, int64_t queries, int64_t heads, int64_t width) {
  const auto values = keys.narrow(2, 0, width).unflatten(2, {heads, -1});
  const auto shares =
      keys.narrow(2, width, queries * heads).unflatten(2, {queries, heads}).softmax(0);
  return at::einsum("lcqh,lchd->qchd", {shares, values}).flatten(2).contiguous();
}

Tensor normalise(const Tensor& x, const Affine& affine) {
  const auto& [scale, shift, run] = affine;
  if (run == 0) return at::layer_norm(x, {x.size(1)}, scale, shift);
  const auto by_sample = at::layer_norm(x, {x.size(1)}).view({-1, scale.size(0), run, x.size(1)});
  return at::addcmul(shift.unsqueeze(1), by_sample, scale.unsqueeze(1)).view(x.sizes());
}

}  // namespace

void Kernels::pack(Layer& layer) const {
  const at::NoGradGuard no_grad;
  auto packed = std::make_shared<PlainPacked>();
  packed->weight = layer.weight.detach();
  if (const auto& adapter = layer.adapter) {
    packed->weight = packed->weight.addmm(adapter->b, adapter->a, 1, adapter->scale);
  }
  packed->weight = packed->weight.to(operand_type(layer.format));
  layer.packed = packed;
}

Tensor Kernels::linear(const Tensor& x, const Layer& layer, at::ScalarType type) const {
  const at::NoGradGuard no_grad;
  return at::linear(wide(x), wide(folded_weight(layer)), layer.bias).to(type);
}

Tensor Kernels::input_gradient(const Tensor& dy, const Layer& layer) const {
  return wide(dy).mm(wide(folded_weight(layer))).to(dy.scalar_type());
}

void Kernels::add_weight_gradient(const Tensor& dy, const Tensor& x, const Layer& /*layer*/,
                                  const Tensor& gradient) const {
  gradient.addmm_(wide(dy).t(), wide(x));
}

void Kernels::add_adapter_gradients(const Tensor& dy, const Tensor& x, const Layer& layer,
                                    const Tensor& da, const Tensor& db) const {
  const at::NoGradGuard no_grad;
  const auto& [a, b, scale] = *layer.adapter;
  da.addmm_(wide(dy).mm(b).t(), wide(x), 1, scale);
  db.addmm_(wide(dy).t(), wide(x).mm(a.t()), 1, scale);
}

MlpResult Kernels::mlp(const Tensor& x, const Layer& first, const Layer& second, bool keep) const {
  const auto before_gelu = linear(x, first, x.scalar_type());
  return {linear(at::gelu(before_gelu), second, x.scalar_type()), keep ? before_gelu : Tensor()};
}

GeluGradient Kernels::gelu_gradient(const Tensor& dy, const Layer& second,
                                    const Tensor& before_gelu, bool activated) const {
  return {at::gelu_backward(input_gradient(dy, second), before_gelu),
          activated ? at::gelu(before_gelu) : Tensor()};
}

Tensor Kernels::adapted_mlp_gradients(const Tensor& dy, const Tensor& x, const Tensor& before_gelu,
                                      const Layer& first, const Layer& second,
                                      const std::array<LowRank, 2>& sums) const {
  const auto hidden = gelu_gradient(dy, second, before_gelu, true);
  add_adapter_gradients(dy, hidden.activated, second, sums[1].a, sums[1].b);
  add_adapter_gradients(hidden.before_gelu, x, first, sums[0].a, sums[0].b);
  return hidden.before_gelu;
}

AttentionResult Kernels::window_attention(const Tensor& qkv, const Tensor& padding,
                                          const Windows& windows, int64_t heads,
                                          bool /*keep*/) const {
  return {attend_in_windows(wide(qkv), padding, windows, heads).to(qkv.scalar_type(), false, true),
          {}};
}

AttentionGradient Kernels::window_attention_gradient(const Tensor& dy, const Tensor& qkv,
                                                     const Tensor& padding,
                                                     const AttentionResult& /*result*/,
                                                     const Windows& windows, int64_t heads,
                                                     bool of_padding) const {
  const auto forward = [&](const auto& in) {
    return attend_in_windows(in[0], in[1], windows, heads);
  };
  const auto gradients = pull_back(forward, {qkv, padding}, dy);
  return {gradients[0].to(qkv.scalar_type()), of_padding ? gradients[1] : Tensor()};
}

Tensor Kernels::level_attention(const Tensor& keys, const Tensor& bias, int64_t queries,
                                int64_t heads, int64_t width) const {
  return attend_over_levels(keys + bias.unsqueeze(1), queries, heads, width).to(keys.scalar_type());
}

Tensor Kernels::level_attention_gradient(const Tensor& dy, const Tensor& keys, const Tensor& bias,
                                         int64_t heads) const {
  const auto forward = [&](const auto& in) {
    return attend_over_levels(in[0], dy.size(0), heads, dy.size(2));
  };
  return pull_back(forward, {keys + bias.unsqueeze(1)}, dy)[0].to(keys.scalar_type());
}

Stream Kernels::norm(const Tensor& x, const Affine& affine, const Tensor& residual,
                     StreamRequest request) const {
  const auto y = normalise(wide(x), affine);
  if (residual.defined()) y.view({residual.size(0), -1, x.size(1)}).add_(residual.unsqueeze(1));
  return {request.precise ? y : Tensor(), request.operand ? y.to(*request.operand) : Tensor()};
}

NormGradient Kernels::norm_gradient(const Stream& dy, const Tensor& x, const Affine& affine,
                                    bool of_residual, bool of_scale_and_shift) const {
  auto total = wide(dy.precise.defined() ? dy.precise : dy.operand);
  if (dy.precise.defined() && dy.operand.defined()) total = total + dy.operand;
  const auto forward = [&](const auto& in) { return normalise(in[0], {in[1], in[2], affine.run}); };
  const auto gradients = pull_back(forward, {x, affine.scale, at::zeros_like(affine.scale)}, total);
  return {gradients[0].to(x.scalar_type()), of_residual ? total : Tensor(),
          of_scale_and_shift ? gradients[1] : Tensor(),
          of_scale_and_shift ? gradients[2] : Tensor()};
}

Tensor Kernels::gather_rows(const Tensor& x, const Tensor& sources) const {
  return x.index_select(0, sources.clamp_min(0)).masked_fill_(sources.lt(0).unsqueeze(1), 0);
}

LossResult Kernels::absolute_error(const Tensor& prediction, const Tensor& target,
                                   const Tensor& field_weights, const Tensor& cell_weights) const {
  const auto error = prediction - target;
  const auto weights = field_weights.outer(cell_weights);
  return {(error.abs() * weights).sum(), error.sign() * weights};
}

LossResult Kernels::pair_crps(const Tensor& pair, const Tensor& target, const Tensor& field_weights,
                              const Tensor& cell_weights, float spread_weight) const {
  const auto errors = pair - target;
  const auto apart = pair - pair.flip(0);
  const auto weights = field_weights.outer(cell_weights) / 2;
  return {((errors.abs() - spread_weight / 2 * apart.abs()) * weights).sum(),
          (errors.sign() - spread_weight * apart.sign()) * weights};
}

void Kernels::adamw(const AdamBuffers& buffers, const AdamSettings& settings,
                    const Tensor& control) const {
  const auto& [beta1, beta2, epsilon, decay] = settings;
  const auto rate = control[0];
  const auto number = control[1];
  const auto gradient = buffers.gradients * control[2];
  const auto mean = beta1 * buffers.mean + (1 - beta1) * gradient;
  const auto variance = beta2 * buffers.variance + (1 - beta2) * gradient.square();
  const auto direction = mean / (1 - at::pow(beta1, number)) /
                         ((variance / (1 - at::pow(beta2, number))).sqrt() + epsilon);
  const auto values = buffers.values * (1 - rate * decay) - rate * direction;
  const auto taken = control[2].isfinite();
  buffers.values.copy_(values.where(taken, buffers.values));
  buffers.mean.copy_(mean.where(taken, buffers.mean));
  buffers.variance.copy_(variance.where(taken, buffers.variance));
  buffers.gradients.zero_();
}

}  // namespace australis::ops
