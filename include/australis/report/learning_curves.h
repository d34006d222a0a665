#pragma once

#include <filesystem>

#include "australis/stations/stations.h"

namespace australis::report {

/// One self-contained page: each metric against the share of labels, by rule.
void write_learning_curves(const std::filesystem::path& path,
                           const stations::StationOptions& options,
                           const stations::StationResult& result);

}  // namespace australis::report
