#pragma once

#include "australis/forecast/boundary.h"
#include "cli/config/config.h"

namespace australis::cli {

/// The configuration's ring, with any driver files opened on the Dataset's cells.
forecast::Boundary open_boundary(const Config& config, const data::Dataset& dataset);

/// The configuration as training takes it: with the analyses as the driver.
Config for_training(Config config);

}  // namespace australis::cli
