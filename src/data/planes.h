#pragma once

#include "data/series.h"

namespace australis::data {

/// One stored plane, as read.
struct Copy {
  std::span<float> values;
  const Part* part;
};

/// Brings a plane to SI units, and makes NaN of infinities and of the huge numbers, such as
/// 9.97e36, that files use as fill values without saying so.
void standardise(const Copy& copy);

/// Fills the gaps of `first` from `second`. Throws if they differ by more than packing explains.
void merge(const Copy& first, const Copy& second, const Series& series, const Stamp& stamp);

/// Whether every value is present and possible. Quick, as it sees all the data.
bool is_sound(std::span<const float> values, const Series& series);

/// A sentence on the first value of the plane that the atmosphere cannot take, if there is one.
std::optional<std::string> find_impossible(const Copy& copy, const Series& series,
                                           const Stamp& stamp, const Grid& grid);

}  // namespace australis::data
