#pragma once

#include "australis/config/config.h"
#include "australis/forecast/boundary.h"

namespace australis::jobs {

/// The configuration's ring, with any driver files opened on the Dataset's cells.
forecast::Boundary open_boundary(const config::Config& config, const data::Dataset& dataset);

/// The configuration as training takes it: with the analyses as the driver.
config::Config for_training(config::Config config);

/// The configuration as forecasting takes it. A start need not be the truth, so a short forecast
/// may stand in for one; but not if the analyses drive the ring. It needs no variable that is
/// output-only.
config::Config for_forecasting(config::Config config);

}  // namespace australis::jobs
