#pragma once

#include <map>

#include "australis/formats/field.h"
#include "formats/array.h"

namespace australis::formats {

enum class Role {
  latitude,
  longitude,
  pressure,
  height,
  time,
  valid_time,
  start,
  lead,
  member,
  version
};

/// What a coordinate means, by its CF attributes or, failing those, its usual names.
std::optional<Role> role_of(const Array& array);

using Coordinates = std::map<Role, const Array*>;

/// Unpacked, with NaN for fill values.
std::vector<double> coordinate_values(const Array& coordinate);

/// With 0 for any that is no pressure, which nobody can ask for.
std::vector<double> levels_in_hpa(const Array& coordinate);

/// One for each index over these dimensions, in row-major order, but for those without a time.
/// `bounds` has those of the coordinates that have any, each with a last axis of 2.
std::vector<Record> records_of(const Coordinates& coordinates, const Coordinates& bounds,
                               const std::vector<std::string>& dimensions, const Index& sizes);

}  // namespace australis::formats
