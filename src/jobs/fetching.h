#pragma once

#include "australis/config/config.h"
#include "australis/download/services.h"

namespace australis::jobs {

/// The configured fields, on `data.region` grown for patches and boundaries.
download::Subset region_subset(const config::Config& config);

/// For `forecast.period: latest`: fetches today's states, and gives the configuration of a
/// forecast from them alone.
config::Config with_latest_run(config::Config config);

/// Whether a path, pattern or URL of `data.files` stands for anything yet.
bool names_something(const std::string& pattern);

}  // namespace australis::jobs
