#pragma once

#include "australis/forecast/frames.h"
#include "australis/model/model.h"

/// Whether tuned weights suit the data that they are given.
namespace australis::forecast {

/// Throws ConfigError if the model's tuning needs a boundary or a variable that `frames` lack, or,
/// unless the model allows that, was on other levels or at another spacing.
void require_fit(const model::Model& model, const Frames& frames);

/// Those of the model's forecasts from these frames: the dates that it and its driver were trained
/// on, any future analyses, and each way in which the data differs from its training's.
Caveats caveats_of(const model::Model& model, const Frames& frames, int64_t members = 1);

}  // namespace australis::forecast
