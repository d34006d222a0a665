#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace australis {

/// Always UTC.
using Time = std::chrono::sys_seconds;
using Hours = std::chrono::hours;

/// A span of time that includes both ends.
struct Period {
  Time first;
  Time last;

  bool contains(Time time) const { return first <= time && time <= last; }
  bool overlaps(const Period& other) const { return first <= other.last && other.first <= last; }
  bool operator==(const Period&) const = default;
};

/// Reads a year-first date with an optional time: 2022-01-01, 2022/1/1, 2022-01-01T18,
/// 2022-01-01 18:00:00Z. Throws ConfigError for anything else.
Time parse_time(std::string_view text);

/// As parse_time, with a bare end date running to its last hour.
Period parse_period(std::string_view first, std::string_view last);

/// 2022-01-01T00, with minutes and seconds only where they are not zero.
std::string to_string(Time time);
std::string to_string(const Period& period);

}  // namespace australis
