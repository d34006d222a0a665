#include "stations/records.h"

#include <fmt/ranges.h>

#include <cmath>
#include <numeric>
#include <set>

#include "australis/core/error.h"
#include "australis/select/select.h"
#include "stations/names.h"

namespace australis::stations {
namespace {

const CsvColumn& find_column(const Csv& csv, const Table& table, const std::string& name,
                             std::string_view purpose) {
  const auto place = place_of(name, csv.columns, &CsvColumn::name);
  if (place >= 0) return csv.columns[place];
  std::vector<std::string> names(csv.columns.size());
  std::ranges::transform(csv.columns, names.begin(), &CsvColumn::name);
  fail<ConfigError>("{} has no column '{}', which stations.{} asks for. Its columns are: {}.",
                    table.file.string(), name, purpose, fmt::join(names, ", "));
}

// A column without a name is a spreadsheet's margin or a data frame's index.
void tidy_columns(Csv& csv, const Table& table) {
  const auto key = [](const CsvColumn& column) { return folded(column.name); };
  std::erase_if(csv.columns,
                [&](const auto& c) { return c.name.empty() || key(c).starts_with("unnamed:"); });
  std::ranges::sort(csv.columns, {}, key);
  const auto twin = std::ranges::adjacent_find(csv.columns, {}, key);
  if (twin != csv.columns.end()) {
    fail("{} has two columns named '{}'. Rename one.", table.file.string(), twin->name);
  }
}

// The file's rows by station and day, with exact repeats left out.
std::vector<int64_t> order_rows(const Csv& csv, const Table& table, const Column& stations,
                                const std::vector<Day>& days) {
  std::vector<int64_t> order(days.size());
  std::iota(order.begin(), order.end(), 0);
  const auto key = [&](int64_t row) { return std::pair(stations.values[row], days[row]); };
  std::ranges::stable_sort(order, {}, key);
  const auto repeats = [&](int64_t a, int64_t b) {
    if (key(a) != key(b)) return false;
    if (std::ranges::all_of(csv.columns, [&](const auto& c) { return c[a] == c[b]; })) return true;
    fail("{}: rows {} and {} differ, but both are {} on {}. Keep one row per station and day.",
         table.file.string(), csv.lines[a], csv.lines[b],
         stations.words[static_cast<size_t>(stations.values[a])], to_string(days[a]));
  };
  order.erase(std::unique(order.begin(), order.end(), repeats), order.end());
  return order;
}

void label_by_thresholds(Records& records, const Column& column, const Table& table) {
  const auto& thresholds = table.label.thresholds;
  if (!column.words.empty()) {
    fail<ConfigError>("{}: thresholds need numbers, but the column {} holds words such as {:?}.",
                      table.file.string(), column.name, column.words[0]);
  }
  records.classes.push_back(fmt::format("up to {}", thresholds.front()));
  for (size_t i = 1; i < thresholds.size(); ++i) {
    records.classes.push_back(fmt::format("over {} up to {}", thresholds[i - 1], thresholds[i]));
  }
  records.classes.push_back(fmt::format("over {}", thresholds.back()));
  for (int64_t row = 0; row < records.size(); ++row) {
    if (!records.has_tomorrow(row) || std::isnan(column.values[row + 1])) continue;
    records.labels[row] = std::ranges::count_if(thresholds, [&](double limit) {
      return column.values[row + 1] > static_cast<float>(limit);
    });
  }
}

void label_by_classes(Records& records, const Column& column, const Table& table) {
  std::set<float> values;
  for (const float value : column.values) {
    if (!std::isnan(value)) values.insert(value);
  }
  if (std::ssize(values) > kMaxClasses) {
    fail<ConfigError>(
        "{}: the label {} has {} different values, and the limit is {} classes. For an amount, "
        "write "
        "stations.label: {{column: {}, thresholds: [1, 10]}}.",
        table.file.string(), column.name, values.size(), kMaxClasses, column.name);
  }
  for (const float value : values) {
    records.classes.push_back(column.words.empty() ? fmt::format("{}", value)
                                                   : column.words[static_cast<size_t>(value)]);
  }
  for (int64_t row = 0; row < records.size(); ++row) {
    if (std::isnan(column.values[row])) continue;
    records.labels[row] = std::distance(values.begin(), values.find(column.values[row]));
  }
}

}  // namespace

Records read_records(const Table& table, const ColumnChoice& choice) {
  auto csv = read_csv(table.file, table.date);
  if (csv.lines.empty()) fail("{} has a header, but no records.", table.file.string());
  tidy_columns(csv, table);
  const bool one_station = table.station == "none";
  const auto* date = &find_column(csv, table, table.date, "date");
  const auto* station = one_station ? nullptr : &find_column(csv, table, table.station, "station");
  const auto& label = find_column(csv, table, table.label.column, "label");
  for (const auto& name : choice.features) {
    if (choice.strict) find_column(csv, table, name, "features");
  }
  for (const auto& name : choice.ignore) find_column(csv, table, name, "ignore");

  const CellReader reader(table.file, csv, choice.missing);
  const auto days = reader.days(*date, table.date_format);
  const auto stations =
      one_station ? Column{"", std::vector<float>(days.size()), {table.file.stem().string()}}
                  : reader.names(*station);
  const auto order = order_rows(csv, table, stations, days);
  const auto read = [&](const CsvColumn& cells) {
    auto column = reader.values(cells);
    std::vector<float> sorted(order.size());
    std::ranges::transform(order, sorted.begin(), [&](int64_t row) { return column.values[row]; });
    column.values = std::move(sorted);
    return column;
  };

  Records records{.station_names = stations.words};
  for (const auto row : order) {
    records.stations.push_back(static_cast<int64_t>(stations.values[row]));
    records.days.push_back(days[row]);
  }
  records.labels.assign(order.size(), select::kUnlabelled);
  const bool by_thresholds = !table.label.thresholds.empty();
  (by_thresholds ? label_by_thresholds : label_by_classes)(records, read(label), table);

  // A thresholded column stays for the screening, even if it is no feature.
  const auto unwanted = [&](const auto& column) {
    return place_of(column.name, choice.ignore) >= 0 ||
           (!by_thresholds && column.name == label.name) ||
           (!choice.features.empty() && place_of(column.name, choice.features) < 0);
  };
  for (const auto& cells : csv.columns) {
    if (&cells == date || &cells == station) continue;
    if (!unwanted(cells) || (by_thresholds && &cells == &label)) {
      records.columns.push_back(read(cells));
    }
  }
  if (choice.features.empty()) drop_leaks(records);
  std::erase_if(records.columns, unwanted);
  return records;
}

}  // namespace australis::stations
