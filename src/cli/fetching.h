#pragma once

#include "australis/download/services.h"
#include "cli/config/config.h"

namespace australis::cli {

/// The configured fields, on `data.region` grown for patches and boundaries.
download::Selection region_selection(const Config& config);

/// For `forecast.period: latest`: fetches today's states, and gives the configuration of a
/// forecast from them alone.
Config with_latest_run(Config config);

}  // namespace australis::cli
