#include "stations/csv.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_dict.h>
#include <arrow/buffer.h>
#include <arrow/csv/reader.h>
#include <arrow/io/memory.h>
#include <arrow/table.h>
#include <zip.h>

#include "australis/core/error.h"
#include "australis/core/files.h"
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
  const std::unique_ptr<zip_t, decltype(&zip_discard)> archive(
      zip_open(path.c_str(), ZIP_RDONLY, nullptr), zip_discard);
  if (!archive) fail("{} is a damaged or incomplete zip. Fetch it again.", path.string());
  std::vector<zip_stat_t> tables;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    zip_stat_t entry;
    if (zip_stat_index(archive.get(), i, 0, &entry) != 0) continue;
    const auto name = fs::path(entry.name).filename();
    if (folded(name.extension().string()) == ".csv" && !name.string().starts_with('.'))
      tables.push_back(entry);
  }
  if (tables.size() != 1) {
    fail("Expected one .csv file in the zip {}, but found {}. Save the table as CSV UTF-8.",
         path.string(), tables.size());
  }
  check_size(path, tables[0].size);
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen_index(archive.get(), tables[0].index, 0), zip_fclose);
  // The checksum is tested only by a read that reaches past the end.
  std::string text(tables[0].size, '\0');
  char beyond = 0;
  if (!file || zip_fread(file.get(), text.data(), text.size()) != std::ssize(text) ||
      zip_fread(file.get(), &beyond, 1) != 0) {
    fail("Cannot unpack {}: it is damaged or encrypted. Unzip it, or fetch it again.",
         path.string());
  }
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

// The header is read as the first row. `lines` gets the number of each row that was read.
std::shared_ptr<arrow::Table> parse(const fs::path& path, std::string_view text,
                                    const Header& header, std::vector<int64_t>& lines) {
  auto read = arrow::csv::ReadOptions::Defaults();
  read.use_threads = false;  // With threads, rows have no numbers.
  read.autogenerate_column_names = true;
  auto convert = arrow::csv::ConvertOptions::Defaults();
  for (int64_t i = 0; i < header.most_columns; ++i) {
    convert.column_types[fmt::format("f{}", i)] = arrow::dictionary(arrow::int32(), arrow::utf8());
  }
  auto rules = arrow::csv::ParseOptions::Defaults();
  rules.delimiter = header.delimiter;
  rules.newlines_in_values = true;
  rules.ignore_empty_lines = false;
  std::vector<int64_t> blank;
  std::string fault;
  rules.invalid_row_handler = [&](const arrow::csv::InvalidRow& row) {
    if (trimmed(row.text, " \t\r\n,;").empty()) {
      blank.push_back(header.lines_above + row.number);
      return arrow::csv::InvalidRowResult::Skip;
    }
    fault = fmt::format("row {}: expected {} cells, as in the header, but found {}, in {:?}",
                        header.lines_above + row.number, row.expected_columns, row.actual_columns,
                        row.text.substr(0, 200));
    return arrow::csv::InvalidRowResult::Error;
  };
  const auto bytes = std::make_shared<arrow::Buffer>(text.substr(header.offset));
  const auto reader = arrow::csv::TableReader::Make(
      arrow::io::default_io_context(), std::make_shared<arrow::io::BufferReader>(bytes), read,
      rules, convert);
  const auto table = reader.ok() ? (*reader)->Read() : reader.status();
  if (!fault.empty()) fail("{}, {}. Mend or delete the row.", path.string(), fault);
  if (!table.ok()) {
    fail("Cannot read {}: {}. Save it as CSV UTF-8.", path.string(), table.status().message());
  }
  for (auto line = header.lines_above + 1; std::ssize(lines) < (*table)->num_rows(); ++line) {
    if (!std::ranges::binary_search(blank, line)) lines.push_back(line);
  }
  return *table;
}

CsvColumn to_column(const arrow::ChunkedArray& chunks) {
  CsvColumn column;
  column.cells.reserve(chunks.length());
  for (const auto& chunk : chunks.chunks()) {
    const auto& coded = static_cast<const arrow::DictionaryArray&>(*chunk);
    const auto& texts = static_cast<const arrow::StringArray&>(*coded.dictionary());
    const auto first = static_cast<int32_t>(column.texts.size());
    for (int64_t i = 0; i < texts.length(); ++i) {
      column.texts.emplace_back(trimmed(texts.GetView(i)));
    }
    const auto* codes = coded.indices()->data()->GetValues<int32_t>(1);
    for (int64_t i = 0; i < coded.length(); ++i) column.cells.push_back(first + codes[i]);
  }
  column.name = column[0];
  return column;
}

}  // namespace

bool reads_csv() { return true; }

Csv read_csv(const fs::path& path, const std::string& date_column) {
  if (fs::is_regular_file(path)) check_size(path, fs::file_size(path));
  auto text = read_text(path);
  if (text.starts_with("PK\x03\x04")) text = unzip(path);
  text += '\n';  // Arrow cannot count the columns of a lone line without its end.
  const auto header = find_header(path, text, date_column);
  if (header.most_columns > kMaxCsvColumns) {
    fail("{} has {} columns, and the limit is {}. Give each station and day a row of its own.",
         path.string(), header.most_columns, kMaxCsvColumns);
  }
  Csv csv{.delimiter = header.delimiter};
  const auto table = parse(path, text, header, csv.lines);
  for (const auto& chunks : table->columns()) csv.columns.push_back(to_column(*chunks));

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
