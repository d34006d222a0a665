#pragma once

#include "australis/forecast/frames.h"
#include "australis/model/model.h"
#include "australis/ops/compute.h"

namespace australis::forecast {

/// The RMS difference from fp32, in normalised units, that a step may have.
inline constexpr double kStepTolerance = 2e-3;

/// `compute`, widened where it is automatic until one step agrees with fp32, from the first
/// start at or after `near`. The
/// verdict is kept in the cache folder, for these weights on this kind of device.
ops::Compute accurate_compute(const model::Model& model, Frames& frames,
                              const ops::Compute& compute, Time near);

/// Stands for the base, the adapter and the wrapping. Reads every weight.
Digest weights_digest(const model::Model& model);

}  // namespace australis::forecast
