// The kernels that treat each row, or each value, by itself.
#include <cstdlib>

#include "ops/cuda/cuda_kernels.h"

namespace australis::ops::cuda {
namespace {

using at::Tensor;

// The kernels of ensembles compile, but have not run on a card, so they are used only on request.
bool uses_untried_kernels() { return std::getenv("AUSTRALIS_UNTRIED_KERNELS") != nullptr; }

bool has_fused_norm(const Tensor& x, const Affine& affine) {
  return x.size(1) % 8 == 0 && x.size(1) <= kWidestNorm &&
         (affine.run == 0 || uses_untried_kernels());
}

int samples_of(const Affine& affine) {
  return affine.run > 0 ? static_cast<int>(affine.scale.size(0)) : 0;
}

LossArguments loss_arguments(const Tensor& prediction, const Tensor& target,
                             const Tensor& field_weights, const Tensor& cell_weights,
                             const Tensor& gradient, const Tensor& sums) {
  return {address<float>(prediction),       address<float>(target),
          address<float>(field_weights),    address<float>(cell_weights),
          address<float>(gradient),         address<float>(sums),
          static_cast<int>(target.size(0)), static_cast<int>(target.size(1))};
}

}  // namespace

Stream CudaKernels::norm(const Tensor& x, const Affine& affine, const Tensor& residual,
                         StreamRequest request) const {
  if (!has_fused_norm(x, affine)) return Kernels::norm(x, affine, residual, request);
  Stream y{request.precise ? empty(x, x.sizes(), at::kFloat) : Tensor(),
           request.operand ? empty(x, x.sizes(), *request.operand) : Tensor()};
  launch(
      x, launch_norm,
      NormArguments{array(x), address<float>(affine.scale), address<float>(affine.shift),
                    address<float>(residual),
                    static_cast<int>(residual.defined() ? x.size(0) / residual.size(0) : 1),
                    array(y.precise), array(y.operand), static_cast<int>(x.size(0)),
                    static_cast<int>(x.size(1)), samples_of(affine), static_cast<int>(affine.run)});
  return y;
}

NormGradient CudaKernels::norm_gradient(const Stream& dy, const Tensor& x, const Affine& affine,
                                        bool of_residual, bool of_scale_and_shift) const {
  if (!has_fused_norm(x, affine))
    return Kernels::norm_gradient(dy, x, affine, of_residual, of_scale_and_shift);
  NormGradient gradient{.input = at::empty_like(x),
                        .residual = of_residual ? empty(x, x.sizes(), at::kFloat) : Tensor()};
  if (of_scale_and_shift) {
    const auto both = affine.scale.new_zeros({2, affine.scale.numel()});
    gradient.scale = both[0].view_as(affine.scale);
    gradient.shift = both[1].view_as(affine.scale);
  }
  launch(x, launch_norm_gradient,
         NormGradientArguments{array(x), address<float>(affine.scale), array(dy.precise),
                               array(dy.operand), array(gradient.input), array(gradient.residual),
                               address<float>(gradient.scale), address<float>(gradient.shift),
                               static_cast<int>(x.size(0)), static_cast<int>(x.size(1)),
                               samples_of(affine), static_cast<int>(affine.run)});
  return gradient;
}

Tensor CudaKernels::gather_rows(const Tensor& x, const Tensor& sources) const {
  const auto row_bytes = static_cast<int>(x.size(1) * x.element_size());
  if (row_bytes % 16 != 0) return Kernels::gather_rows(x, sources);
  auto output = x.new_empty({sources.numel(), x.size(1)});
  launch(x, launch_gather_rows, address(x), address<int>(sources), address(output), sources.numel(),
         row_bytes);
  return output;
}

LossResult CudaKernels::absolute_error(const Tensor& prediction, const Tensor& target,
                                       const Tensor& field_weights,
                                       const Tensor& cell_weights) const {
  const auto gradient = at::empty_like(prediction);
  const auto sums = at::empty_like(field_weights);
  launch(prediction, launch_absolute_error,
         loss_arguments(prediction, target, field_weights, cell_weights, gradient, sums));
  return {sums.sum(), gradient};
}

LossResult CudaKernels::pair_crps(const Tensor& pair, const Tensor& target,
                                  const Tensor& field_weights, const Tensor& cell_weights,
                                  float spread_weight) const {
  if (!uses_untried_kernels())
    return Kernels::pair_crps(pair, target, field_weights, cell_weights, spread_weight);
  const auto gradient = at::empty_like(pair);
  const auto sums = at::empty_like(field_weights);
  launch(pair, launch_pair_crps,
         loss_arguments(pair, target, field_weights, cell_weights, gradient, sums), spread_weight);
  return {sums.sum(), gradient};
}

void CudaKernels::adamw(const AdamBuffers& buffers, const AdamSettings& settings,
                        const Tensor& control) const {
  launch(control, launch_adamw,
         AdamArguments{address<float>(buffers.values), address<float>(buffers.gradients),
                       address<float>(buffers.mean), address<float>(buffers.variance),
                       address<float>(control), buffers.values.numel(), settings.beta1,
                       settings.beta2, settings.epsilon, settings.weight_decay});
}

}  // namespace australis::ops::cuda
