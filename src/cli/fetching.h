#pragma once

#include "australis/download/services.h"
#include "cli/config/config.h"

namespace australis::cli {

/// The configured fields, on `data.region` grown for patches and boundaries.
download::Selection region_selection(const Config& config);

/// For `forecast.period: latest`: fetches today's states, and gives the configuration of a
/// forecast from them alone.
Config with_latest_run(Config config);

/// Whether a path, pattern or URL of `data.files` stands for anything yet.
bool names_something(const std::string& pattern);

}  // namespace australis::cli
