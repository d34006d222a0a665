#include "australis/observations/station_file.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include "australis/core/error.h"
#include "australis/observations/names.h"
#include "observations/arrange.h"

namespace australis::observations {
namespace {

void warn_of_impossible(const Table& table, const Values& values) {
  constexpr size_t kMostShown = 5;
  std::vector<std::string> shown;
  for (const auto& [value, count] : values.impossible) {
    shown.push_back(shown.size() < kMostShown ? fmt::format("{} of {}", count, value) : "others");
    if (shown.size() > kMostShown) break;
  }
  spdlog::warn("{}, column {}: {} values cannot be weather, and count as missing ({}).",
               table.file.string(), values.column.name, values.column.impossible,
               fmt::join(shown, ", "));
}

}  // namespace

struct StationFile::Contents {
  Table table;
  Csv csv;
  Arrangement arranged;

  explicit Contents(const Table& from)
      : table(from), csv(read_csv(table)), arranged(arrange(csv, table)) {}

  Values read(const std::string& name, Quantity quantity) const {
    const auto place = place_of(name, arranged.series, &Series::name);
    if (place < 0) {
      fail<ConfigError>("{}: the column '{}' holds no value for each day. Name another.",
                        table.file.string(), name);
    }
    return read_values(csv, table, arranged.days, arranged.series[place], quantity);
  }
};

StationFile::StationFile(const Table& table) : contents_(std::make_shared<Contents>(table)) {}

const StationDays& StationFile::rows() const { return contents_->arranged.days; }

const std::vector<std::string>& StationFile::index_columns() const {
  return contents_->arranged.index_columns;
}

std::vector<std::string> StationFile::columns() const {
  const auto& series = contents_->arranged.series;
  std::vector<std::string> names(series.size());
  std::ranges::transform(series, names.begin(), &Series::name);
  return names;
}

std::string StationFile::find(const std::string& name, std::string_view key) const {
  const auto& [table, csv, arranged] = *contents_;
  const auto names = columns();
  if (const auto place = place_of(name, names); place >= 0) return names[place];
  const auto* column = csv.find({name});
  if (column == nullptr) {
    fail<ConfigError>("{} has no column '{}', which {} asks for. Its columns are: {}, {}.",
                      table.file.string(), name, key, fmt::join(index_columns(), ", "),
                      fmt::join(names, ", "));
  }
  if (column != arranged.long_values) return column->name;

  std::vector<std::string> elements;
  for (const auto& series : arranged.series) {
    if (series.cells == column) elements.push_back(series.name);
  }
  if (elements.size() == 1) return elements[0];
  if (std::ranges::count_if(elements, is_name_of_rain) != 1) {
    fail<ConfigError>("{}: the column '{}' holds several elements. In {}, name one of them: {}.",
                      table.file.string(), name, key, fmt::join(elements, ", "));
  }
  auto rain = *std::ranges::find_if(elements, is_name_of_rain);
  spdlog::warn("{}: the column '{}' holds the elements {}, so {} is taken to mean {}.",
               table.file.string(), name, fmt::join(elements, ", "), key, rain);
  return rain;
}

Column StationFile::read(const std::string& name, Quantity quantity) const {
  auto values = contents_->read(name, quantity);
  if (!values.impossible.empty()) warn_of_impossible(contents_->table, values);
  return std::move(values.column);
}

std::optional<Column> StationFile::try_read(const std::string& name) const {
  try {
    return contents_->read(name, Quantity::unknown).column;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace australis::observations
