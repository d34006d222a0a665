#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

/// Daily station records. Names of columns and stations are compared as `folded` gives them.
namespace australis::observations {

using Day = std::chrono::sys_days;

/// 2015-01-31.
std::string to_string(Day day);

/// UTF-8 CSV, plain, zipped or gzipped. It has one row per station and day or, in the long form,
/// one per station, day and element.
struct Table {
  std::filesystem::path file;
  /// Their cells are joined by spaces. Default: `date`, or else `year`, `month` and `day`.
  std::vector<std::string> date;
  std::string station;      ///< `none` for one station. Default: `location`, or else `station`.
  std::string date_format;  ///< As for strptime. Default: any form that has only one reading.
  std::vector<std::string> missing;  ///< Marks of a missing value, beyond the usual ones.
  std::string section;  ///< Where the configuration holds these keys, so that errors can name them.
};

/// One row per station and day, in that order.
struct StationDays {
  std::vector<std::string> station_names;
  std::vector<int64_t> stations;
  std::vector<Day> days;

  int64_t size() const { return std::ssize(days); }
  /// Whether the next row is the same station's next day.
  bool has_tomorrow(int64_t row) const {
    return row + 1 < size() && stations[row + 1] == stations[row] &&
           days[row + 1] == days[row] + std::chrono::days(1);
  }
};

/// For each row, a number, or a word as its place in `words`. A missing value is NaN.
struct Column {
  std::string name;
  std::vector<float> values;
  std::vector<std::string> words;  ///< In alphabetical order; empty for numbers.
  int64_t impossible = 0;  ///< How many values are missing because no weather could give them.
};

/// Rain may be a trace, and is never negative.
enum class Quantity {
  unknown,  ///< It is rain if the column's name or its values say so.
  rain,
  other
};

/// A table whose columns are interpreted on demand, so that one that is not asked for spoils
/// nothing. In the long form each element is a column. Errors name the file, row and column.
class StationFile {
 public:
  explicit StationFile(const Table& table);

  const StationDays& rows() const;
  /// The columns that give the dates and then the one that gives the stations, if there is one.
  const std::vector<std::string>& index_columns() const;
  /// The columns of values, in alphabetical order.
  std::vector<std::string> columns() const;
  /// The file's own name for a column. If there is none, the error says that `key` asks for it.
  /// In the long form, the column of all values stands for the only element, or else for the rain.
  std::string find(const std::string& name, std::string_view key) const;

  /// Reads one of `columns`, and warns of its impossible values.
  Column read(const std::string& name, Quantity quantity = Quantity::unknown) const;
  /// As `read`, but says nothing, and gives nothing for a column that cannot be read.
  std::optional<Column> try_read(const std::string& name) const;

 private:
  struct Contents;
  std::shared_ptr<const Contents> contents_;
};

}  // namespace australis::observations
