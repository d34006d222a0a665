#pragma once

#include "ops/cpu/matrix.h"

/// Kernels in kernels.h states what these compute. Matrices that it calls optional may be absent.
namespace australis::ops::cpu {

/// Which sample's scale and shift each row takes.
struct Turns {
  int64_t samples;
  int64_t run;

  int64_t sample_of(int64_t row) const { return samples == 1 ? 0 : row / run % samples; }
};

struct Norm {
  Matrix x;
  const float* scale;
  const float* shift;
  Turns turns;
  Matrix residual;
  Matrix precise;
  Matrix operand;
};

void normalise(const Norm& job);

struct NormBackward {
  Matrix x;
  const float* scale;
  Turns turns;
  Matrix dy;
  Matrix more_dy;
  Matrix dx;
  Matrix total_dy;
  /// Zeros, with a row for each task, to which it adds the gradients of each sample's scale and
  /// shift.
  Matrix affine;
  int64_t tasks;
};

void normalise_backward(const NormBackward& job);

}  // namespace australis::ops::cpu
