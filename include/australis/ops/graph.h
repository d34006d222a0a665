#pragma once

#include "australis/ops/operators.h"

namespace australis::ops {

/// A function that is called again and again with inputs of the same shapes. On a GPU, the second
/// such call is captured in a CUDA graph, which later calls replay: so the function must not wait
/// for the device, and all that changes between calls must be in tensors. Inputs may be on the CPU.
TensorFunction captured(TensorFunction function, at::Device device);

/// at::stack(parts).to(device), beside the device's work rather than queued behind it.
at::Tensor stack_on(at::Device device, const TensorList& parts);

}  // namespace australis::ops
