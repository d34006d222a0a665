#include "observations/arrange.h"

#include <fmt/ranges.h>

#include <numeric>

#include "australis/core/error.h"
#include "australis/observations/names.h"
#include "observations/dates.h"

namespace australis::observations {
namespace {

using Rows = std::vector<int32_t>;

// What each row of the file is a record of.
struct Index {
  Column stations;
  std::vector<Day> days;
  Column elements;  // Empty, except in the long form.

  auto station_day(int32_t row) const { return std::pair(stations.values[row], days[row]); }
  size_t element(int32_t row) const {
    return elements.values.empty() ? 0 : static_cast<size_t>(elements.values[row]);
  }
};

Column read_stations(const Csv& csv, const Table& table) {
  if (table.station == "none") {
    return {"", std::vector<float>(csv.lines.size()), {table.file.stem().string()}};
  }
  const auto* column =
      table.station.empty() ? csv.find({"location", "station"}) : csv.find({table.station});
  if (column == nullptr) {
    fail<ConfigError>(
        "{} has no column '{}'. Name the column of stations in {}.station, or write `none` there "
        "if the file holds one station. Its columns are: {}.",
        table.file.string(), table.station.empty() ? "station" : table.station, table.section,
        fmt::join(csv.names(), ", "));
  }
  return read_names(csv, *column, "a station's name");
}

// The file's rows by station, day and element, with exact repeats left out.
Rows order_rows(const Csv& csv, const Index& index) {
  Rows order(csv.lines.size());
  std::iota(order.begin(), order.end(), 0);
  const auto key = [&](int32_t row) {
    return std::pair(index.station_day(row), index.element(row));
  };
  std::ranges::stable_sort(order, {}, key);
  const auto repeats = [&](int32_t a, int32_t b) {
    if (key(a) != key(b)) return false;
    if (std::ranges::all_of(csv.columns, [&](const auto& c) { return c[a] == c[b]; })) return true;
    const bool is_long = !index.elements.words.empty();
    fail("{}: rows {} and {} differ, but both are {}{} on {}. {}", csv.path.string(), csv.lines[a],
         csv.lines[b], is_long ? index.elements.words[index.element(a)] + " at " : "",
         index.stations.words[static_cast<size_t>(index.stations.values[a])],
         to_string(index.days[a]),
         is_long ? "Keep one row per station, day and element."
                 : "Keep one row per station and day. If each row holds one element, name its "
                   "columns `element` and `value`.");
  };
  order.erase(std::unique(order.begin(), order.end(), repeats), order.end());
  return order;
}

void check_units(const Csv& csv, const Series& element) {
  const auto* units = csv.find({"unit", "units"});
  if (units == nullptr) return;
  int32_t first = kNoRow;
  for (const auto row : *element.rows) {
    if (row == kNoRow || (*units)[row].empty()) continue;
    if (first == kNoRow) first = row;
    if ((*units)[row] == (*units)[first] || folded((*units)[row]) == folded((*units)[first])) {
      continue;
    }
    fail("{}: {} is in {:?} here, but in {:?} in row {}. Give each element one unit.",
         csv.locate(row, units->name), element.name, (*units)[row], (*units)[first],
         csv.lines[first]);
  }
}

std::vector<Series> split_elements(const Csv& csv, const Index& index, const Rows& order,
                                   const CsvColumn& values, int64_t days) {
  const auto& names = index.elements.words;
  if (std::ssize(names) > kMaxCsvColumns) {
    fail("{} has {} elements, and the limit is {}. Keep only those that you need.",
         csv.path.string(), names.size(), kMaxCsvColumns);
  }
  std::vector<Rows> rows(names.size(), Rows(days, kNoRow));
  for (size_t i = 0, day = 0; i < order.size(); ++i) {
    if (i > 0 && index.station_day(order[i]) != index.station_day(order[i - 1])) ++day;
    rows[index.element(order[i])][day] = order[i];
  }
  std::vector<Series> series;
  for (size_t i = 0; i < names.size(); ++i) {
    series.push_back({names[i], &values, std::make_shared<Rows>(std::move(rows[i]))});
    check_units(csv, series.back());
  }
  return series;
}

}  // namespace

Arrangement arrange(const Csv& csv, const Table& table) {
  auto [index_columns, days] = read_dates(csv, table);
  Index index{read_stations(csv, table), std::move(days)};
  if (!index.stations.name.empty()) index_columns.push_back(index.stations.name);
  // These are the names that Climsoft, CliDE, NOAA and data frames give to the long form's columns.
  const auto* elements =
      csv.find({"element", "element name", "element abbrv", "element id", "element code",
                "described by", "variable", "parameter", "datatype"});
  const auto* values = csv.find({"value", "obs value", "data value"});
  const bool is_long = elements != nullptr && values != nullptr;
  if (is_long) index.elements = read_names(csv, *elements, "an element's name");

  const auto order = order_rows(csv, index);
  const auto same_day = [&](int32_t a, int32_t b) {
    return index.station_day(a) == index.station_day(b);
  };
  const auto first_rows = std::make_shared<Rows>();
  std::ranges::unique_copy(order, std::back_inserter(*first_rows), same_day);
  Arrangement result{{index.stations.words}, index_columns};
  for (const auto row : *first_rows) {
    result.days.stations.push_back(static_cast<int64_t>(index.stations.values[row]));
    result.days.days.push_back(index.days[row]);
  }

  if (is_long) {
    result.long_values = values;
    result.series = split_elements(csv, index, order, *values, result.days.size());
  }
  for (const auto& column : csv.columns) {
    if (place_of(column.name, index_columns) >= 0) continue;
    if (is_long) {
      // A column that differs between a day's rows, such as a flag, belongs to no whole day.
      const auto differs = [&](int32_t a, int32_t b) {
        return same_day(a, b) && column.cells[a] != column.cells[b];
      };
      if (&column == elements || &column == values ||
          place_of(column.name, index.elements.words) >= 0 ||
          std::ranges::adjacent_find(order, differs) != order.end()) {
        continue;
      }
    }
    result.series.push_back({column.name, &column, first_rows});
  }
  std::ranges::sort(result.series, {}, [](const Series& each) { return folded(each.name); });
  return result;
}

}  // namespace australis::observations
