#pragma once

#include "australis/forecast/frames.h"

/// What the frames' boundary is driven by: its forecasts, or else the analyses.
namespace australis::forecast {

/// Physical (starts, channels, rows, columns): the driver's states after step `number` of `steps`.
at::Tensor driver_states(Frames& frames, std::span<const Time> starts, Hours step, int64_t number,
                         int64_t steps, at::Device device);

/// Whether the driver's forecasts cover a start, with no gap that cannot be filled. Reads them.
/// True where the analyses drive the boundary.
bool is_driven(Frames& frames, Time start, Hours step, int64_t steps);

/// Stands for the states that the driver's forecasts give one start. Empty if there are none.
std::string driver_digests(Frames& frames, Time start, Hours step, int64_t steps);

}  // namespace australis::forecast
