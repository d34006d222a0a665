#pragma once

#include "australis/observations/names.h"
#include "australis/observations/station_file.h"
#include "australis/stations/options.h"

namespace australis::stations {

using observations::Column;
using observations::Day;
using observations::folded;
using observations::place_of;
using observations::to_string;

inline constexpr int64_t kMaxClasses = 32;

struct Records : observations::StationDays {
  std::vector<std::string> index_columns;  ///< The file's names for the dates and stations.
  std::vector<Column> columns;             ///< The features, in alphabetical order.
  std::vector<std::string> classes;
  std::vector<int64_t> labels;  ///< A class, or select::kUnlabelled.
};

struct ColumnChoice {
  std::vector<std::string> features;  ///< If any, the only features.
  std::vector<std::string> ignore;
  std::vector<std::string> missing;
  bool strict = true;          ///< Whether every one of `features` must be there.
  Day test_from = Day::max();  ///< Leaks are judged on the days before it.
};

observations::StationFile open_table(const Table& table, const std::vector<std::string>& missing);

/// The file's days, with no labels or features yet.
Records days_of(const observations::StationFile& file);

Records read_records(const Table& table, const ColumnChoice& choice);

/// Removes, with a warning, each feature that gives away the label or restates tomorrow's value of
/// a column. `unused` are the file's other columns of values.
void drop_leaks(Records& records, std::vector<Column> unused, Day test_from);

}  // namespace australis::stations
