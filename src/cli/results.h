#pragma once

#include "australis/jobs/results.h"

namespace australis::cli {

/// What three commands print, and the demo too.
void print(const jobs::Trained& trained);
void print(const std::vector<std::filesystem::path>& forecasts);
void print(const jobs::Scored& scored);

}  // namespace australis::cli
