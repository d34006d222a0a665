#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace australis::stations {

inline constexpr int64_t kMaxCsvBytes = int64_t{1} << 31;  ///< After unzipping.
inline constexpr int64_t kMaxCsvColumns = 1024;
inline constexpr int64_t kMaxLinesAboveHeader = 100;

/// Cells as indices into their distinct texts, so that each text is interpreted once.
struct CsvColumn {
  std::string name;
  std::vector<std::string> texts;  ///< Trimmed.
  std::vector<int32_t> cells;

  const std::string& operator[](int64_t row) const { return texts[cells[row]]; }
};

struct Csv {
  std::vector<CsvColumn> columns;
  std::vector<int64_t> lines;  ///< Each row's number as a spreadsheet shows it.
  char delimiter = ',';
};

/// Reads UTF-8 CSV, or a zip of one such file. The header is the first line that has
/// `date_column`, and gives the delimiter. Rows without any text are left out.
Csv read_csv(const std::filesystem::path& path, const std::string& date_column);

}  // namespace australis::stations
