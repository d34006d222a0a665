#pragma once

#include "australis/ops/operators.h"

namespace australis::ops {

struct Forward {
  TensorList outputs;
  TensorList kept;  ///< For the backward pass.
};

/// `keep` says whether a backward pass may follow.
using ForwardFunction = std::function<Forward(bool keep)>;
/// From the outputs' gradients, which are contiguous, to one gradient an input.
using BackwardFunction = std::function<TensorList(const TensorList& dy, const TensorList& kept)>;

/// Runs `forward` as one node of autograd's graph. Any tensor in any of the lists may be undefined.
TensorList record(const TensorList& inputs, const ForwardFunction& forward,
                  BackwardFunction backward);

}  // namespace australis::ops
