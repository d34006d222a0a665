#pragma once

#include "model/patches.h"
#include "model/perceiver.h"

namespace australis::model {

/// Two states to float32 tokens (latent levels * batch * patches, width).
class Encoder {
 public:
  Encoder(Binder& binder, const Grid& grid, const Layout& layout, const at::Tensor& statics);

  at::Tensor operator()(const at::Tensor& previous, const at::Tensor& current,
                        const at::Tensor& time_code) const;

 private:
  Layout layout_;
  Layout inputs_;              ///< Less any variable that is output-only.
  at::Tensor surface_inputs_;  ///< Their channels, or undefined if that is all of them.
  Patches patches_;
  ops::Format format_;
  at::Tensor static_patches_;
  const ops::Layer& surface_embedding_;
  const ops::Layer& surface_widen_;
  const ops::Layer& surface_narrow_;
  ops::Affine surface_norm_;
  Perceiver levels_;
  at::Tensor place_;  ///< (patches, width): position, scale and lead time together.
  const ops::Layer& time_embedding_;
};

}  // namespace australis::model
