#pragma once

#include "observations/table_file.h"

namespace australis::observations {

/// Those of a header's `names` that give the date: the `wanted` ones, or by default the usual ones.
/// It is empty if any is absent.
std::vector<std::string> find_date_columns(const std::vector<std::string>& names,
                                           const std::vector<std::string>& wanted);

struct Dates {
  std::vector<std::string> columns;
  std::vector<Day> days;  ///< Of each row, as written: a time of day or a time zone moves none.
};

Dates read_dates(const Csv& csv, const Table& table);

}  // namespace australis::observations
