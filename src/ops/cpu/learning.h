#pragma once

#include "ops/cpu/matrix.h"

/// The loss and the optimiser, which Kernels in kernels.h states.
namespace australis::ops::cpu {

/// The absolute error or, where the prediction has twice the target's rows, the CRPS of a pair.
struct Loss {
  Matrix prediction;
  Matrix target;
  const float* field_weights;
  const float* cell_weights;
  Matrix gradient;
  float spread_weight = 0;
};

float sum_errors(const Loss& job);

struct AdamUpdate {
  float* values;
  float* gradients;
  float* mean;
  float* variance;
  int64_t size;
  float beta1;
  float beta2;
  float epsilon;
  float weight_decay;
  float rate;
  float number;
  float gradient_factor;
};

void update_values(const AdamUpdate& job);

}  // namespace australis::ops::cpu
