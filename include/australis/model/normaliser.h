#pragma once

#include <ATen/core/Tensor.h>

#include "australis/core/layout.h"

namespace australis::model {

/// Between physical values and the model's, for tensors (..., channels, rows, columns).
class Normaliser {
 public:
  Normaliser(const std::vector<Channel>& channels, at::Device device);

  at::Tensor normalise(const at::Tensor& physical) const;
  at::Tensor physical(const at::Tensor& normalised) const;

 private:
  at::Tensor location_;  ///< (channels, 1, 1)
  at::Tensor scale_;
};

}  // namespace australis::model
