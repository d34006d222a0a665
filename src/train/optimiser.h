#pragma once

#include "australis/model/adapter.h"

namespace australis::train {

/// AdamW with clipping, over one flat buffer on the device.
class Optimiser {
 public:
  Optimiser(const model::Adapter& initial, at::Device device, double weight_decay,
            double clip_norm);

  /// Views of the buffer, which require gradients.
  const model::Adapter& adapter() const { return adapter_; }
  /// A copy of the present values, on the CPU.
  model::Adapter snapshot() const;
  const ops::AdamBuffers& buffers() const { return buffers_; }

  /// Views of the values and both moments, by name.
  weights::Tensors state() const;

  /// Applies the gathered gradients, unless they are not finite, and zeroes them. Returns their
  /// norm. `control` holds the learning rate, the update's number from 1, and the loss scale.
  at::Tensor update(const at::Tensor& control) const;

 private:
  ops::AdamSettings settings_;
  double clip_norm_;
  ops::AdamBuffers buffers_;
  model::Adapter adapter_;
};

/// Linear warm-up, then cosine decay towards zero. `step` counts from 0.
double learning_rate_factor(int64_t step, int64_t warmup_steps, int64_t total_steps);

}  // namespace australis::train
