#pragma once

#include "ops/cpu/matrix.h"

/// Kernels in kernels.h states what these compute. Matrices that it calls optional may be absent.
namespace australis::ops::cpu {

struct Norm {
  Matrix x;
  const float* scale;
  const float* shift;
  Matrix residual;
  Matrix precise;
  Matrix operand;
};

void normalise(const Norm& job);

struct NormBackward {
  Matrix x;
  const float* scale;
  Matrix dy;
  Matrix more_dy;
  Matrix dx;
  Matrix total_dy;
  /// Zeros, with a row for each task, to which it adds the scale's and then the shift's gradient.
  Matrix affine;
  int64_t tasks;
};

void normalise_backward(const NormBackward& job);

}  // namespace australis::ops::cpu
