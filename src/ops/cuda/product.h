#pragma once

#include <ATen/core/Tensor.h>

namespace australis::ops::cuda {

struct Epilogue {
  at::Tensor bias;  ///< In the result's type, or undefined.
  bool gelu = false;
  bool accumulate = false;  ///< Adds to what the result holds.
};

/// result = left right, through cuBLASLt with float32 sums. Each operand is a contiguous matrix
/// or the transpose of one.
void multiply(const at::Tensor& left, const at::Tensor& right, const at::Tensor& result,
              const Epilogue& epilogue = {});

}  // namespace australis::ops::cuda
