#include "stations/records.h"

#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "australis/core/error.h"
#include "australis/select/select.h"

namespace australis::stations {
namespace {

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

observations::StationFile open_table(const Table& table, const std::vector<std::string>& missing) {
  return observations::StationFile(
      {table.file, table.date, table.station, table.date_format, missing, "stations"});
}

Records days_of(const observations::StationFile& file) {
  Records records{file.rows(), file.index_columns()};
  records.labels.assign(records.size(), select::kUnlabelled);
  return records;
}

Records read_records(const Table& table, const ColumnChoice& choice) {
  using observations::Quantity;
  const auto file = open_table(table, choice.missing);
  auto features = choice.features;
  if (choice.strict) {
    for (auto& name : features) name = file.find(name, "stations.features");
  }
  auto ignore = choice.ignore;
  for (auto& name : ignore) name = file.find(name, "stations.ignore");

  auto records = days_of(file);
  const bool by_thresholds = !table.label.thresholds.empty();
  const auto label = file.read(file.find(table.label.column, "stations.label"),
                               by_thresholds ? Quantity::unknown : Quantity::other);
  (by_thresholds ? label_by_thresholds : label_by_classes)(records, label, table);

  std::vector<Column> unused;
  for (const auto& name : file.columns()) {
    if (name == label.name && !by_thresholds) continue;
    if (place_of(name, ignore) < 0 && (features.empty() || place_of(name, features) >= 0)) {
      records.columns.push_back(name == label.name ? label : file.read(name));
    } else if (auto column = file.try_read(name)) {
      unused.push_back(std::move(*column));
    }
  }
  drop_leaks(records, std::move(unused), choice.test_from);
  return records;
}

}  // namespace australis::stations
