#pragma once

#include "australis/ops/operators.h"

/// What each back end gives the rest of `ops`.
namespace australis::ops {

namespace cpu {
const Kernels& kernels();
/// The formats for a `precision` other than fp32; nothing stands for `auto`.
Compute compute(std::optional<Format> precision);
std::vector<Compute> leaner_for_training(const Compute& compute);
std::string device_name();
}  // namespace cpu

namespace cuda {
/// 0 in a build without CUDA.
int device_count();
const Kernels& kernels();
Compute compute(at::Device device, std::optional<Format> precision);
std::string device_name(at::Device device);
int64_t available_memory(at::Device device);
int64_t peak_memory(at::Device device);
void limit_memory(at::Device device, int64_t bytes);
TensorFunction captured(const TensorFunction& function, at::Device device);
at::Tensor stack_on(at::Device device, const TensorList& parts);
}  // namespace cuda

}  // namespace australis::ops
