#pragma once

#include "australis/forecast/frames.h"
#include "australis/model/noise.h"

/// What the frames' boundary is driven by: its forecasts, or else the analyses.
namespace australis::forecast {

/// Step `number`, from 1, of a forecast of `steps`.
struct DriverStep {
  Hours step;
  int64_t number;
  int64_t steps;
  at::Device device = at::kCPU;
};

/// Physical (members, channels, rows, columns). A driver that is an ensemble gives each member its
/// own, and begins again if it has fewer.
at::Tensor driver_states(Frames& frames, std::span<const model::Member> members,
                         const DriverStep& wanted);

/// The same for an ensemble. One forecast would give every member the same boundary, as if it had
/// no error. So each adds a random multiple of its difference from an earlier run, which is about
/// as large as that error: scaled lagged average forecasting (Ebisuzaki and Kalnay, 1991).
at::Tensor member_drivers(Frames& frames, std::span<const model::Member> members,
                          const DriverStep& wanted, uint64_t seed);

/// Whether the driver is one forecast, and has no two runs within a day to take a difference of.
bool drives_members_alike(const Boundary& boundary);

/// Whether the driver's forecasts cover a start, with no gap that cannot be filled. Reads them.
/// True where the analyses drive the boundary.
bool is_driven(Frames& frames, Time start, Hours step, int64_t steps);

/// Stands for the states that the driver's forecasts give the members of one start. Empty if there
/// are none.
std::string driver_digests(Frames& frames, Time start, Hours step, int64_t steps, int64_t members);

}  // namespace australis::forecast
