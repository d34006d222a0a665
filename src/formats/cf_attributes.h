#pragma once

#include "australis/formats/field.h"
#include "formats/array.h"

/// What a variable's name and attributes say about it, in CF's way or in a provider's own.
namespace australis::formats {

/// Other names for it, best first.
std::vector<std::string> aliases_of(const Array& array);

/// Metres above the ground, from a description such as "100 metre U wind component".
std::optional<double> described_height(const Array& array);

/// From `cell_methods`, or from the GRIB step type that cfgrib keeps.
Statistic statistic_of(const Array& array);

/// What cdo last took over time, by a file's `history`.
Statistic statistic_in_history(std::string_view history);

/// From our attribute `accumulation_hours`.
std::optional<Hours> stated_accumulation(const Array& array);
/// From a name such as WeatherBench's `total_precipitation_6hr`, or Earth2Studio's `tp06`.
std::optional<Hours> named_accumulation(const Array& array);

}  // namespace australis::formats
