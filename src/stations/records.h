#pragma once

#include "australis/stations/options.h"
#include "stations/cells.h"

namespace australis::stations {

inline constexpr int64_t kMaxClasses = 32;

/// One row per station and day, in that order.
struct Records {
  std::vector<std::string> station_names;
  std::vector<int64_t> stations;
  std::vector<Day> days;
  std::vector<Column> columns;  ///< The features, in alphabetical order.
  std::vector<std::string> classes;
  std::vector<int64_t> labels;  ///< A class, or select::kUnlabelled.

  int64_t size() const { return std::ssize(days); }
  /// Whether the next row is the same station's next day.
  bool has_tomorrow(int64_t row) const {
    return row + 1 < size() && stations[row + 1] == stations[row] &&
           days[row + 1] == days[row] + std::chrono::days(1);
  }
};

struct ColumnChoice {
  /// If any, the only features. They are taken on trust, and not screened for leaks.
  std::vector<std::string> features;
  std::vector<std::string> ignore;
  std::vector<std::string> missing;
  bool strict = true;  ///< Whether every one of `features` must be there.
};

Records read_records(const Table& table, const ColumnChoice& choice);

/// Removes, with a warning, each column that restates tomorrow's value of another.
void drop_leaks(Records& records);

}  // namespace australis::stations
