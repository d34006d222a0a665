#pragma once

#include <ATen/ATen.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>

#include "australis/ops/kernels.h"
#include "ops/cuda/launch.h"

namespace australis::ops::cuda {

/// Float32 attention, and shapes that no preset has, go to the plain definitions.
class CudaKernels final : public Kernels {
 public:
  using Tensor = at::Tensor;

  void pack(Layer& layer) const override;
  Tensor linear(const Tensor& x, const Layer& layer, at::ScalarType type) const override;
  Tensor input_gradient(const Tensor& dy, const Layer& layer) const override;
  void add_weight_gradient(const Tensor& dy, const Tensor& x, const Layer& layer,
                           const Tensor& gradient) const override;
  void add_adapter_gradients(const Tensor& dy, const Tensor& x, const Layer& layer,
                             const Tensor& da, const Tensor& db) const override;
  MlpResult mlp(const Tensor& x, const Layer& first, const Layer& second, bool keep) const override;
  GeluGradient gelu_gradient(const Tensor& dy, const Layer& second, const Tensor& before_gelu,
                             bool activated) const override;
  Tensor adapted_mlp_gradients(const Tensor& dy, const Tensor& x, const Tensor& before_gelu,
                               const Layer& first, const Layer& second,
                               const std::array<LowRank, 2>& sums) const override;

  AttentionResult window_attention(const Tensor& qkv, const Tensor& padding, const Windows& windows,
                                   int64_t heads, bool keep) const override;
  AttentionGradient window_attention_gradient(const Tensor& dy, const Tensor& qkv,
                                              const Tensor& padding, const AttentionResult& result,
                                              const Windows& windows, int64_t heads,
                                              bool of_padding) const override;
  Tensor level_attention(const Tensor& keys, const Tensor& bias, int64_t queries, int64_t heads,
                         int64_t width) const override;
  Tensor level_attention_gradient(const Tensor& dy, const Tensor& keys, const Tensor& bias,
                                  int64_t heads) const override;

  Stream norm(const Tensor& x, const Affine& affine, const Tensor& residual,
              StreamRequest request) const override;
  NormGradient norm_gradient(const Stream& dy, const Tensor& x, const Affine& affine,
                             bool of_residual, bool of_scale_and_shift) const override;
  Tensor gather_rows(const Tensor& x, const Tensor& sources) const override;
  LossResult absolute_error(const Tensor& prediction, const Tensor& target,
                            const Tensor& field_weights, const Tensor& cell_weights) const override;
  LossResult pair_crps(const Tensor& pair, const Tensor& target, const Tensor& field_weights,
                       const Tensor& cell_weights, float spread_weight) const override;
  void adamw(const AdamBuffers& buffers, const AdamSettings& settings,
             const Tensor& control) const override;
};

inline bool narrow(const at::Tensor& tensor) { return tensor.element_size() == 2; }

/// Null for an undefined tensor.
template <typename T = void>
T* address(const at::Tensor& tensor) {
  return tensor.defined() ? static_cast<T*>(tensor.data_ptr()) : nullptr;
}

inline Array array(const at::Tensor& tensor) {
  if (!tensor.defined() || !narrow(tensor)) return {address(tensor), Element::fp32};
  return {address(tensor), tensor.scalar_type() == at::kHalf ? Element::fp16 : Element::bf16};
}

inline at::Tensor empty(const at::Tensor& beside, at::IntArrayRef shape, at::ScalarType type) {
  return at::empty(shape, beside.options().dtype(type));
}

/// Calls a launcher with the current stream of the tensor's device.
template <typename... Parameters>
void launch(const at::Tensor& beside, void (*launcher)(Parameters...), const auto&... arguments) {
  const c10::cuda::CUDAGuard guard(beside.device());
  launcher(arguments..., c10::cuda::getCurrentCUDAStream());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}

}  // namespace australis::ops::cuda
