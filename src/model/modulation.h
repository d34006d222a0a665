#pragma once

#include "model/binder.h"

namespace australis::model {

/// The scale and shift of a Swin block's norm, which follow from the lead time and, in an ensemble,
/// from each member's noise.
class Modulation {
 public:
  /// `condition` (1, model width) is a constant of the binder.
  Modulation(Binder& binder, const std::string& norm, const at::Tensor& condition);

  /// For `rows` tokens. `noise` is (batch, kNoiseSize), or undefined for none.
  ops::Affine operator()(const at::Tensor& noise, int64_t rows) const;

 private:
  ops::Affine without_noise_;
  const ops::Layer* scale_ = nullptr;  ///< Null unless the adapter is an ensemble.
  const ops::Layer* shift_ = nullptr;
};

}  // namespace australis::model
