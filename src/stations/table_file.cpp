#include "stations/table_file.h"

#include <utf8proc.h>

#include <unordered_map>

#include "australis/core/error.h"
#include "australis/io/csv.h"
#include "australis/io/fault.h"
#include "australis/io/files.h"
#include "australis/io/zip.h"
#include "australis/stations/stations.h"
#include "stations/names.h"

namespace australis::stations {
namespace {

namespace fs = std::filesystem;

void check_size(const fs::path& path, uint64_t bytes) {
  if (bytes <= kMaxCsvBytes) return;
  fail("{} holds {} bytes, and the limit is {}. Keep only the stations and years that you need.",
       path.string(), bytes, kMaxCsvBytes);
}

std::string unzip(const fs::path& path) {
  const io::Zip zip(path, path);
  auto tables = zip.members();
  std::erase_if(tables, [](const auto& member) {
    return folded(fs::path(member.name).extension().string()) != ".csv";
  });
  if (tables.size() != 1) {
    fail("Expected one .csv file in the zip {}, but found {}. Save the table as CSV UTF-8.",
         path.string(), tables.size());
  }
  check_size(path, tables[0].size);
  std::string text;
  zip.read(tables[0], [&](std::string_view bytes) { text += bytes; });
  return text;
}

struct Header {
  size_t offset = 0;
  int64_t lines_above = 0;
  char delimiter = ',';
  int64_t most_columns = 0;
};

Header find_header(const fs::path& path, std::string_view text, const std::string& date_column) {
  const size_t first = text.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  const auto line_at = [&](size_t at) {
    return text.substr(at, text.find_first_of("\r\n", at) - at);
  };
  Header header{.offset = first};
  for (; header.offset < text.size() && header.lines_above <= kMaxLinesAboveHeader;
       ++header.lines_above) {
    const auto line = line_at(header.offset);
    for (const char delimiter : {',', ';', '\t', '|'}) {
      header.delimiter = delimiter;
      header.most_columns = std::ranges::count(line, delimiter) + 1;
      for (size_t at = 0; header.most_columns > 1 && at < line.size();) {
        const auto cell = line.substr(at, line.find(delimiter, at) - at);
        if (folded(trimmed(cell, " \t\"")) == folded(date_column)) return header;
        at += cell.size() + 1;
      }
    }
    header.offset += line.size();
    header.offset += text.substr(header.offset).starts_with("\r\n") ? 2 : 1;
  }
  fail<ConfigError>(
      "Expected a header with the date column '{}' in {}, but the file begins {:?}. Name the "
      "column "
      "with stations.date, and save the file as CSV UTF-8.",
      date_column, path.string(), line_at(first).substr(0, 200));
}

bool is_utf8(std::string_view text) {
  return utf8proc_decompose(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                            std::ssize(text), nullptr, 0, UTF8PROC_STABLE) >= 0;
}

// The header is read as the first row.
Csv parse(const fs::path& path, std::string_view text, const Header& header) {
  Csv csv{.delimiter = header.delimiter};
  std::vector<std::unordered_map<std::string, int32_t>> codes;  // By column.
  int64_t line = header.lines_above;
  const auto add = [&](const io::CsvRow& row) {
    ++line;
    if (csv.lines.empty()) {
      csv.columns.resize(row.cells.size());
      codes.resize(row.cells.size());
    }
    if (row.cells.size() != csv.columns.size()) {
      if (trimmed(row.text, " \t\r\n,;").empty()) return;
      fail(
          "{}, row {}: expected {} cells, as in the header, but found {}, in {:?}. Mend or delete "
          "the row.",
          path.string(), line, csv.columns.size(), row.cells.size(), row.text.substr(0, 200));
    }
    csv.lines.push_back(line);
    for (size_t i = 0; i < row.cells.size(); ++i) {
      auto& column = csv.columns[i];
      const auto [code, is_new] = codes[i].try_emplace(std::string(trimmed(row.cells[i])),
                                                       static_cast<int32_t>(column.texts.size()));
      column.cells.push_back(code->second);
      if (!is_new) continue;
      if (!is_utf8(code->first)) {
        fail("{}, row {}: expected UTF-8, but found {:?}. Save the file as CSV UTF-8.",
             path.string(), line, code->first.substr(0, 200));
      }
      column.texts.push_back(code->first);
    }
  };
  try {
    io::split_csv(text.substr(header.offset), header.delimiter, add);
  } catch (const io::Fault& fault) {
    fail("{}, row {}: {}. Mend or delete the row.", path.string(), line + 1, fault.what());
  }
  for (auto& column : csv.columns) column.name = column[0];
  return csv;
}

}  // namespace

bool reads_csv() { return true; }

Csv read_csv(const fs::path& path, const std::string& date_column) {
  if (fs::is_regular_file(path)) check_size(path, fs::file_size(path));
  auto text = io::read_text(path);
  if (text.starts_with("PK\x03\x04")) text = unzip(path);
  const auto header = find_header(path, text, date_column);
  if (header.most_columns > kMaxCsvColumns) {
    fail("{} has {} columns, and the limit is {}. Give each station and day a row of its own.",
         path.string(), header.most_columns, kMaxCsvColumns);
  }
  auto csv = parse(path, text, header);

  // Files that were joined end to end repeat their header.
  std::vector<size_t> kept;
  for (size_t row = 0; row < csv.lines.size(); ++row) {
    const auto is_data = [&](const CsvColumn& c) { return !c[row].empty() && c[row] != c.name; };
    if (std::ranges::any_of(csv.columns, is_data)) kept.push_back(row);
  }
  const auto keep = [&](auto& rows) {
    for (size_t i = 0; i < kept.size(); ++i) rows[i] = rows[kept[i]];
    rows.resize(kept.size());
  };
  keep(csv.lines);
  for (auto& column : csv.columns) keep(column.cells);
  return csv;
}

}  // namespace australis::stations
