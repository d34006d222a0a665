#pragma once

#include <ATen/core/Tensor.h>

#include "australis/model/adapter.h"

namespace australis::model {

/// Between physical values and the model's, for tensors (..., channels, rows, columns).
class Normaliser {
 public:
  Normaliser(const std::vector<Channel>& channels, at::Device device,
             const AddedVariables& added = {});

  at::Tensor normalise(const at::Tensor& physical) const;
  /// Holds the user's own variables within the bounds that they were trained with.
  at::Tensor physical(const at::Tensor& normalised) const;

  /// Raises logarithmic variables to their physical zero. Gradients pass as if it did not, so that
  /// a cell that is wrongly dry can still learn.
  at::Tensor floored(const at::Tensor& normalised) const;

  /// (channels): the physical size of one normalised unit; near zero, for a logarithmic variable.
  at::Tensor units() const;

  /// A channel that holds log(1 + value / unit) / scale + zero.
  struct Logarithmic {
    int64_t channel;
    double unit;
    double scale;
    float zero;  ///< Counting from it keeps a dry cell exactly dry.
  };
  const std::vector<Logarithmic>& logarithmic() const { return logarithmic_; }

 private:
  at::Tensor location_;  ///< (channels, 1, 1)
  at::Tensor scale_;
  at::Tensor floor_;
  std::vector<Logarithmic> logarithmic_;
  std::vector<std::pair<int64_t, Range>> bounded_;  ///< By channel.
};

}  // namespace australis::model
