// Allocates each kernel's results, and hands the vector code plain views.
#include "ops/cpu/fused.h"

#include <ATen/ATen.h>

#include <cmath>
#include <cstring>

#include "australis/core/error.h"
#include "ops/cpu/attention.h"
#include "ops/cpu/instructions.h"
#include "ops/cpu/learning.h"
#include "ops/cpu/norm.h"
#include "ops/cpu/threads.h"

namespace australis::ops::cpu {
namespace {

using at::Tensor;

void check_contiguous(const Tensor& tensor) {
  if (tensor.is_contiguous()) return;
  fail("A CPU kernel expected a contiguous tensor, but found sizes {} with strides {}.",
       c10::str(tensor.sizes()), c10::str(tensor.strides()));
}

Element element_of(at::ScalarType type) {
  if (type == at::kFloat) return Element::fp32;
  if (type == at::kBFloat16) return Element::bf16;
  if (type == at::kHalf) return Element::fp16;
  fail("A CPU kernel expected 16- or 32-bit floats, but found {}.", c10::toString(type));
}

Matrix float_view(const Tensor& tensor) { return floats(tensor) ? view(tensor) : Matrix(); }

Turns turns_of(const Affine& affine) {
  return {affine.run > 0 ? affine.scale.size(0) : 1, affine.run};
}

WindowAttention window_job(const Tensor& qkv, const Tensor& padding, const Windows& windows,
                           int64_t heads) {
  const bool bf16 =
      qkv.scalar_type() == at::kBFloat16 && instruction_set() == InstructionSet::avx512_bf16;
  return {view(qkv),
          floats(padding),
          windows.tokens.const_data_ptr<int32_t>(),
          windows.groups.const_data_ptr<int32_t>(),
          windows.counts.const_data_ptr<int32_t>(),
          windows.tokens.size(0),
          windows.tokens.size(1),
          heads,
          kMaskedScore,
          bf16 ? Arithmetic::bf16 : Arithmetic::fp32};
}

}  // namespace

Matrix view(const Tensor& tensor) {
  if (!tensor.defined()) return {};
  check_contiguous(tensor);
  const int64_t columns = tensor.size(-1);
  return {static_cast<std::byte*>(tensor.data_ptr()), element_of(tensor.scalar_type()),
          tensor.numel() / std::max<int64_t>(columns, 1), columns, columns * tensor.element_size()};
}

const float* floats(const Tensor& tensor) {
  if (!tensor.defined()) return nullptr;
  check_contiguous(tensor);
  return tensor.const_data_ptr<float>();
}

AttentionResult FusedKernels::window_attention(const Tensor& qkv, const Tensor& padding,
                                               const Windows& windows, int64_t heads,
                                               bool /*keep*/) const {
  const auto output = at::empty({qkv.size(0), qkv.size(1) / 3}, qkv.options());
  attend_in_windows(window_job(qkv, padding, windows, heads), view(output));
  return {output, {}};
}

AttentionGradient FusedKernels::window_attention_gradient(const Tensor& dy, const Tensor& qkv,
                                                          const Tensor& padding,
                                                          const AttentionResult& /*result*/,
                                                          const Windows& windows, int64_t heads,
                                                          bool of_padding) const {
  const auto gradient = at::empty_like(qkv);
  const auto shares = of_padding ? at::zeros({windows.tokens.size(0), qkv.size(1)}) : Tensor();
  window_gradient(window_job(qkv, padding, windows, heads), view(dy), view(gradient), view(shares));
  return {gradient, of_padding ? shares.sum(0) : Tensor()};
}

Tensor FusedKernels::level_attention(const Tensor& keys, const Tensor& bias, int64_t queries,
                                     int64_t heads, int64_t width) const {
  auto output = at::empty({queries, keys.size(1), width}, keys.options());
  attend_over_levels({view(keys), float_view(bias), queries, heads, width}, view(output));
  return output;
}

Tensor FusedKernels::level_attention_gradient(const Tensor& dy, const Tensor& keys,
                                              const Tensor& bias, int64_t heads) const {
  auto gradient = at::empty_like(keys);
  level_gradient({view(keys), float_view(bias), dy.size(0), heads, dy.size(2)}, view(dy),
                 view(gradient));
  return gradient;
}

Stream FusedKernels::norm(const Tensor& x, const Affine& affine, const Tensor& residual,
                          StreamRequest request) const {
  const bool shared = request.precise && request.operand == at::kFloat;
  Stream y;
  if (request.precise) y.precise = at::empty(x.sizes());
  if (request.operand && !shared) y.operand = at::empty(x.sizes(), *request.operand);
  normalise({view(x), floats(affine.scale), floats(affine.shift), turns_of(affine),
             float_view(residual), view(y.precise), view(y.operand)});
  if (shared) y.operand = y.precise;
  return y;
}

NormGradient FusedKernels::norm_gradient(const Stream& dy, const Tensor& x, const Affine& affine,
                                         bool of_residual, bool of_scale_and_shift) const {
  const bool both = dy.precise.defined() && dy.operand.defined();
  const Tensor& leading = dy.precise.defined() ? dy.precise : dy.operand;
  const bool needs_total = of_residual && (both || leading.scalar_type() != at::kFloat);
  const int64_t tasks = task_count(x.size(0), x.size(1));
  const auto total = needs_total ? at::empty(x.sizes()) : Tensor();
  const auto sums = of_scale_and_shift ? at::zeros({tasks, 2 * affine.scale.numel()}) : Tensor();
  NormGradient gradient{at::empty_like(x)};
  normalise_backward({view(x), floats(affine.scale), turns_of(affine), view(leading),
                      both ? view(dy.operand) : Matrix(), view(gradient.input), view(total),
                      view(sums), tasks});
  if (of_residual) gradient.residual = needs_total ? total : leading;
  if (of_scale_and_shift) {
    const auto halves = sums.sum(0).view({-1, 2, x.size(1)}).transpose(0, 1).contiguous();
    gradient.scale = halves[0].view_as(affine.scale);
    gradient.shift = halves[1].view_as(affine.scale);
  }
  return gradient;
}

Tensor FusedKernels::gather_rows(const Tensor& x, const Tensor& sources) const {
  auto output = at::empty({sources.size(0), x.size(1)}, x.options());
  const Matrix from = view(x);
  const Matrix to = view(output);
  const auto* rows = sources.const_data_ptr<int32_t>();
  for_each_range(to.rows, to.columns, [&](Range range) {
    for (int64_t row = range.begin; row < range.end; ++row) {
      if (rows[row] < 0) {
        std::memset(to.row(row).data, 0, to.stride);
      } else {
        std::memcpy(to.row(row).data, from.row(rows[row]).data, to.stride);
      }
    }
  });
  return output;
}

LossResult FusedKernels::absolute_error(const Tensor& prediction, const Tensor& target,
                                        const Tensor& field_weights,
                                        const Tensor& cell_weights) const {
  const auto gradient = at::empty_like(prediction);
  const float sum = sum_errors({float_view(prediction), float_view(target), floats(field_weights),
                                floats(cell_weights), view(gradient)});
  return {at::scalar_tensor(sum), gradient};
}

LossResult FusedKernels::pair_crps(const Tensor& pair, const Tensor& target,
                                   const Tensor& field_weights, const Tensor& cell_weights,
                                   float spread_weight) const {
  const auto gradient = at::empty_like(pair);
  const float sum = sum_errors({float_view(pair), float_view(target), floats(field_weights),
                                floats(cell_weights), view(gradient), spread_weight});
  return {at::scalar_tensor(sum), gradient};
}

void FusedKernels::adamw(const AdamBuffers& buffers, const AdamSettings& settings,
                         const Tensor& control) const {
  const float* controls = floats(control);
  if (!std::isfinite(controls[2])) {
    buffers.gradients.zero_();
    return;
  }
  update_values({buffers.values.data_ptr<float>(), buffers.gradients.data_ptr<float>(),
                 buffers.mean.data_ptr<float>(), buffers.variance.data_ptr<float>(),
                 buffers.values.numel(), settings.beta1, settings.beta2, settings.epsilon,
                 settings.weight_decay, controls[0], controls[1], controls[2]});
}

}  // namespace australis::ops::cpu
