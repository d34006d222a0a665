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

  /// Takes the values of `initial` again, and forgets the moments.
  void restart(const model::Adapter& initial) const;

  /// Applies the gathered gradients, unless they are not finite, and zeroes them. Returns their
  /// norm. `control` holds the learning rate, the update's number from 1, the loss scale, and the
  /// rate of the base's own weights.
  at::Tensor update(const at::Tensor& control) const;

 private:
  /// A stretch of the buffer with one learning rate.
  struct Group {
    int64_t offset = 0;
    int64_t size = 0;
    bool whole = false;
  };

  ops::AdamSettings settings_;
  double clip_norm_;
  ops::AdamBuffers buffers_;
  model::Adapter adapter_;
  std::vector<Group> groups_;
};

}  // namespace australis::train
