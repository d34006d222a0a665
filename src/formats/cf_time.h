#pragma once

#include <optional>
#include <string_view>

#include "australis/core/time.h"

namespace australis::formats {

/// The meaning of a CF time coordinate's numbers.
class TimeUnits {
 public:
  /// Reads "hours since 1900-01-01 00:00:00.0" and the like, or cdo's "day as %Y%m%d.%f". Throws
  /// for other units, and for calendars that are not the real one.
  TimeUnits(std::string_view units, std::string_view calendar);

  static bool recognises(std::string_view units);

  /// To the nearest minute. Nothing for NaN, fill values and all else outside the years 1 to 9999.
  std::optional<Time> operator()(double value) const;

 private:
  double epoch_ = 0;    // Seconds since 1970.
  double seconds_ = 0;  // In one unit; 0 where values spell the date.
};

/// The seconds in "hours", "d", "nanoseconds" and so on.
std::optional<double> seconds_in(std::string_view unit);

}  // namespace australis::formats
