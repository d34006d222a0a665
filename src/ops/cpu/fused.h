#pragma once

#include "australis/ops/kernels.h"
#include "ops/cpu/product.h"

namespace australis::ops::cpu {

/// A contiguous tensor's last axis as columns and its other axes as rows. Absent if undefined.
Matrix view(const at::Tensor& tensor);

/// Null if undefined.
const float* floats(const at::Tensor& tensor);

/// The layers are in layers.cpp, and the rest in fused.cpp.
class FusedKernels final : public Kernels {
 public:
  void pack(Layer& layer) const override;
  at::Tensor linear(const at::Tensor& x, const Layer& layer, at::ScalarType type) const override;
  at::Tensor input_gradient(const at::Tensor& dy, const Layer& layer) const override;
  void add_weight_gradient(const at::Tensor& dy, const at::Tensor& x, const Layer& layer,
                           const at::Tensor& gradient) const override;
  void add_adapter_gradients(const at::Tensor& dy, const at::Tensor& x, const Layer& layer,
                             const at::Tensor& da, const at::Tensor& db) const override;
  MlpResult mlp(const at::Tensor& x, const Layer& first, const Layer& second,
                bool keep) const override;
  GeluGradient gelu_gradient(const at::Tensor& dy, const Layer& second,
                             const at::Tensor& before_gelu, bool activated) const override;

  AttentionResult window_attention(const at::Tensor& qkv, const at::Tensor& padding,
                                   const Windows& windows, int64_t heads, bool keep) const override;
  AttentionGradient window_attention_gradient(const at::Tensor& dy, const at::Tensor& qkv,
                                              const at::Tensor& padding,
                                              const AttentionResult& result, const Windows& windows,
                                              int64_t heads, bool of_padding) const override;
  at::Tensor level_attention(const at::Tensor& keys, const at::Tensor& bias, int64_t queries,
                             int64_t heads, int64_t width) const override;
  at::Tensor level_attention_gradient(const at::Tensor& dy, const at::Tensor& keys,
                                      const at::Tensor& bias, int64_t heads) const override;
  Stream norm(const at::Tensor& x, const Affine& affine, const at::Tensor& residual,
              StreamRequest request) const override;
  NormGradient norm_gradient(const Stream& dy, const at::Tensor& x, const Affine& affine,
                             bool of_residual, bool of_scale_and_shift) const override;
  at::Tensor gather_rows(const at::Tensor& x, const at::Tensor& sources) const override;
  LossResult absolute_error(const at::Tensor& prediction, const at::Tensor& target,
                            const at::Tensor& field_weights,
                            const at::Tensor& cell_weights) const override;
  LossResult pair_crps(const at::Tensor& pair, const at::Tensor& target,
                       const at::Tensor& field_weights, const at::Tensor& cell_weights,
                       float spread_weight) const override;
  void adamw(const AdamBuffers& buffers, const AdamSettings& settings,
             const at::Tensor& control) const override;
};

}  // namespace australis::ops::cpu
