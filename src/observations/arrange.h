#pragma once

#include "observations/cells.h"

namespace australis::observations {

/// A file's cells by station, day and column. It points into the Csv.
struct Arrangement {
  StationDays days;
  std::vector<std::string> index_columns;  ///< Those of the dates and the stations.
  std::vector<Series> series;              ///< In alphabetical order.
  /// In the long form, the column that holds every element's values.
  const CsvColumn* long_values = nullptr;
};

/// Exact repeats of a row are left out, and rows that contradict each other are refused.
Arrangement arrange(const Csv& csv, const Table& table);

}  // namespace australis::observations
