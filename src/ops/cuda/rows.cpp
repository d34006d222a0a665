// The kernels that treat each row, or each value, by itself.
#include "ops/cuda/cuda_kernels.h"

namespace australis::ops::cuda {
namespace {

using at::Tensor;

bool has_fused_norm(const Tensor& x) { return x.size(1) % 8 == 0 && x.size(1) <= kWidestNorm; }

}  // namespace

Stream CudaKernels::norm(const Tensor& x, const Tensor& scale, const Tensor& shift,
                         const Tensor& residual, StreamRequest request) const {
  if (!has_fused_norm(x)) return Kernels::norm(x, scale, shift, residual, request);
  Stream y{request.precise ? empty(x, x.sizes(), at::kFloat) : Tensor(),
           request.operand ? empty(x, x.sizes(), *request.operand) : Tensor()};
  launch(x, launch_norm,
         NormArguments{array(x), address<float>(scale), address<float>(shift),
                       address<float>(residual),
                       static_cast<int>(residual.defined() ? x.size(0) / residual.size(0) : 1),
                       array(y.precise), array(y.operand), static_cast<int>(x.size(0)),
                       static_cast<int>(x.size(1))});
  return y;
}

NormGradient CudaKernels::norm_gradient(const Stream& dy, const Tensor& x, const Tensor& scale,
                                        bool of_residual, bool of_scale_and_shift) const {
  if (!has_fused_norm(x))
    return Kernels::norm_gradient(dy, x, scale, of_residual, of_scale_and_shift);
  NormGradient gradient{.input = at::empty_like(x),
                        .residual = of_residual ? empty(x, x.sizes(), at::kFloat) : Tensor()};
  if (of_scale_and_shift) {
    const auto both = scale.new_zeros({2, x.size(1)});
    gradient.scale = both[0];
    gradient.shift = both[1];
  }
  launch(x, launch_norm_gradient,
         NormGradientArguments{array(x), address<float>(scale), array(dy.precise),
                               array(dy.operand), array(gradient.input), array(gradient.residual),
                               address<float>(gradient.scale), address<float>(gradient.shift),
                               static_cast<int>(x.size(0)), static_cast<int>(x.size(1))});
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
         LossArguments{address<float>(prediction), address<float>(target),
                       address<float>(field_weights), address<float>(cell_weights),
                       address<float>(gradient), address<float>(sums),
                       static_cast<int>(prediction.size(0)), static_cast<int>(prediction.size(1))});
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
