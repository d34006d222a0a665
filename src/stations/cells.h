#pragma once

#include <chrono>

#include "stations/table_file.h"

namespace australis::stations {

using Day = std::chrono::sys_days;

/// 2015-01-31.
std::string to_string(Day day);

/// Numbers, or words as their places in `words`. A missing value is NaN.
struct Column {
  std::string name;
  std::vector<float> values;
  std::vector<std::string> words;  ///< In alphabetical order; empty for numbers.
};

/// Interprets the cells of one file. Errors name the file, row and column.
class CellReader {
 public:
  CellReader(const std::filesystem::path& path, const Csv& csv, std::vector<std::string> missing);

  std::vector<Day> days(const CsvColumn& column, const std::string& format) const;
  /// Numbers if most cells that are not missing look like numbers, and else words.
  Column values(const CsvColumn& column) const;
  /// Words, none of which may be empty.
  Column names(const CsvColumn& column) const;

 private:
  [[noreturn]] void refuse(const CsvColumn& column, int64_t row, std::string_view expected,
                           std::string_view remedy) const;

  const std::filesystem::path& path_;
  const Csv& csv_;
  std::vector<std::string> missing_words_;  ///< Folded.
  std::vector<float> missing_numbers_;
};

}  // namespace australis::stations
