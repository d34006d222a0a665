#pragma once

#include "model/modulation.h"

namespace australis::model {

/// Window attention, then an MLP, each normalised after the fact and modulated by the lead time.
class SwinBlock {
 public:
  /// `condition` (1, model width) is a constant of the binder.
  SwinBlock(Binder& binder, const std::string& module, int64_t heads, const at::Tensor& condition,
            bool int8_gradients);

  /// Where `x` has no operand half, it is made here. `noise` is as for Modulation.
  ops::Stream operator()(const ops::Stream& x, const at::Tensor& noise, const ops::Windows& windows,
                         ops::StreamRequest request) const;

 private:
  int64_t heads_;
  const ops::Layer& qkv_;
  const ops::Layer& projection_;
  const ops::Layer& widen_;
  const ops::Layer& narrow_;
  Modulation attention_norm_;
  Modulation mlp_norm_;
};

}  // namespace australis::model
