#pragma once

#include "observations/impossible.h"
#include "observations/table_file.h"

namespace australis::observations {

inline constexpr int32_t kNoRow = -1;

/// One column of the records, as it lies in the file.
struct Series {
  std::string name;
  const CsvColumn* cells = nullptr;
  /// The file's row for each station and day, or kNoRow. Columns may share it.
  std::shared_ptr<const std::vector<int32_t>> rows;
};

bool is_name_of_rain(std::string_view name);

/// The word in each of the file's rows. An empty cell is refused as not being `what`.
Column read_names(const Csv& csv, const CsvColumn& column, std::string_view what);

struct Values {
  Column column;
  Tally impossible;
};

/// Numbers if most cells that are not missing look like numbers, and else words.
Values read_values(const Csv& csv, const Table& table, const StationDays& days,
                   const Series& series, Quantity quantity);

}  // namespace australis::observations
