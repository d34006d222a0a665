#pragma once

#include <functional>
#include <vector>

#include "australis/ops/kernels.h"

/// The kernels with their gradients; kernels.h gives the shapes. A Layer must outlive the backward
/// pass, which adds straight into the `.grad()` of its trained tensors.
namespace australis::ops {

at::Tensor linear(const at::Tensor& x, const Layer& layer, at::ScalarType type);
inline at::Tensor linear(const at::Tensor& x, const Layer& layer) {
  return linear(x, layer, operand_type(layer.format));
}

at::Tensor mlp(const at::Tensor& x, const Layer& first, const Layer& second);

at::Tensor window_attention(const at::Tensor& qkv, const at::Tensor& padding,
                            const Windows& windows, int64_t heads);

at::Tensor level_attention(const at::Tensor& keys, const at::Tensor& bias, int64_t queries,
                           int64_t heads, int64_t width);

Stream norm(const at::Tensor& x, const Affine& affine, const at::Tensor& residual,
            StreamRequest request);

at::Tensor gather_rows(const at::Tensor& x, const RowMap& map);

at::Tensor absolute_error(const at::Tensor& prediction, const at::Tensor& target,
                          const at::Tensor& field_weights, const at::Tensor& cell_weights);

at::Tensor pair_crps(const at::Tensor& pair, const at::Tensor& target,
                     const at::Tensor& field_weights, const at::Tensor& cell_weights,
                     float spread_weight);

using TensorList = std::vector<at::Tensor>;
using TensorFunction = std::function<TensorList(const TensorList&)>;

/// function(inputs), keeping nothing but the inputs: the backward pass runs it again.
TensorList recompute(const TensorFunction& function, const TensorList& inputs);

}  // namespace australis::ops
