#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace australis {

/// One horizontal field.
struct Channel {
  std::string variable;
  int level = 0;  ///< hPa; 0 at the surface.

  bool operator==(const Channel&) const = default;
};

/// Which fields a state holds. A state is a float32 tensor (..., channels, rows, columns), whose
/// channels are the surface variables, then each upper-air variable on every level.
struct Layout {
  std::vector<std::string> surface{"2t", "10u", "10v", "msl"};
  std::vector<std::string> upper_air{"z", "u", "v", "t", "q"};
  std::vector<std::string> statics{"lsm", "z_sfc", "slt"};
  std::vector<int> levels{50, 100, 150, 200, 250, 300, 400, 500, 600, 700, 850, 925, 1000};

  int64_t size() const { return std::ssize(surface) + std::ssize(upper_air) * std::ssize(levels); }
  std::vector<Channel> channels() const;
  /// Without the variables that the catalogue calls output-only.
  Layout inputs() const;
  /// Where each channel of `part` lies among these. One that these lack gets 0, which serves for a
  /// variable that is never read.
  std::vector<int64_t> positions_of(const Layout& part) const;
  /// Throws ConfigError for an empty or repeating list, a variable of the wrong kind, or a level
  /// without statistics.
  void validate() const;
  bool operator==(const Layout&) const = default;
};

/// "2t", or "t at 850 hPa".
std::string to_string(const Channel& channel);

}  // namespace australis
