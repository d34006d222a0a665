#pragma once

#include "australis/data/forecasts.h"
#include "download/recipe.h"

namespace australis::download {

/// The ends of `steps` steps from `start`.
std::vector<Time> valid_times(Time start, Hours step, int64_t steps);

/// Writes one forecast to a file of its own, a step at a time.
void copy_forecast(const data::Forecasts& forecasts, Time start, const std::vector<Time>& times,
                   const Recipe& recipe, const std::filesystem::path& file);

}  // namespace australis::download
