#pragma once

#include "model/patches.h"
#include "model/perceiver.h"

namespace australis::model {

/// Tokens (latent levels * batch * patches, 2 width), in the Perceivers' operand type, to a state.
class Decoder {
 public:
  Decoder(Binder& binder, const Grid& grid, const Layout& layout);

  at::Tensor operator()(const at::Tensor& tokens) const;

 private:
  int64_t level_count_;
  Patches patches_;
  Perceiver levels_;
  const ops::Layer& surface_heads_;
  const ops::Layer& upper_air_heads_;
};

}  // namespace australis::model
