#include "model/swin_block.h"

#include <ATen/ATen.h>

namespace australis::model {

SwinBlock::SwinBlock(Binder& binder, const std::string& module, int64_t heads,
                     const at::Tensor& condition, bool int8_gradients)
    : heads_(heads),
      qkv_(binder.layer(module + ".attn.qkv", binder.compute().backbone, int8_gradients)),
      projection_(binder.layer(module + ".attn.proj", qkv_.format, int8_gradients)),
      widen_(binder.layer(module + ".mlp.fc1", qkv_.format, int8_gradients)),
      narrow_(binder.layer(module + ".mlp.fc2", qkv_.format, int8_gradients)),
      attention_norm_(binder, module + ".norm1", condition),
      mlp_norm_(binder, module + ".norm2", condition) {}

ops::Stream SwinBlock::operator()(const ops::Stream& x, const at::Tensor& noise,
                                  const ops::Windows& windows, ops::StreamRequest request) const {
  const auto type = ops::operand_type(qkv_.format);
  const auto qkv = ops::linear(x.operand.defined() ? x.operand : x.precise.to(type), qkv_);
  // A padded token is all zeros, so its projection is the bias.
  const auto attended = ops::window_attention(qkv, qkv_.bias, windows, heads_);
  const auto y = ops::norm(ops::linear(attended, projection_), attention_norm_(noise, qkv.size(0)),
                           x.precise, {.operand = type});
  return ops::norm(ops::mlp(y.operand, widen_, narrow_), mlp_norm_(noise, qkv.size(0)), y.precise,
                   request);
}

}  // namespace australis::model
