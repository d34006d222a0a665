#pragma once

#include "australis/forecast/frames.h"
#include "australis/model/model.h"
#include "australis/ops/compute.h"

namespace australis::forecast {

/// The RMS difference from fp32, in normalised units, that a step may have.
inline constexpr double kStepTolerance = 2e-3;

/// The difference from fp32 that a step's whole gradient may have, as a share of its norm.
inline constexpr double kGradientTolerance = 9e-3;
/// The same for each trained tensor, as the RMS over them. Adam moves the tensors with small
/// gradients as far as the others.
inline constexpr double kTensorGradientTolerance = 3e-2;

/// `compute`, widened where it is automatic until one step agrees with fp32, from the first
/// start at or after `near`. The verdict is kept in the cache folder, for these weights on this
/// kind of device.
ops::Compute accurate_compute(const model::Model& model, Frames& frames,
                              const ops::Compute& compute, Time near);

/// The same for training the model's adapter, unless a leaner form gives both a step and a gradient
/// that agree with fp32.
ops::Compute training_compute(const model::Model& model, Frames& frames,
                              const ops::Compute& compute, Time near);

/// Stands for the base, the adapter and the wrapping. Reads every weight.
Digest weights_digest(const model::Model& model);

}  // namespace australis::forecast
