// Predicts with a saved model, and trains nothing.
#include <ATen/ATen.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <cmath>

#include "australis/core/error.h"
#include "australis/io/files.h"
#include "stations/outputs.h"
#include "stations/pairing.h"

namespace australis::stations {
namespace {

// A day is read as a departure from its station's means, which come from the same file.
constexpr int64_t kFewestDays = 60;
constexpr int64_t kDaysForAllSeasons = 365;

// The columns that the model knows, by its names for them.
Records read_for(const Classifier& model, const StationOptions& options) {
  const auto file = open_table(options.table, options.missing);
  auto records = days_of(file);
  for (const auto& name : file.columns()) {
    const auto known_as = source_name(name, options.source);
    if (place_of(known_as, model.encoding, &ColumnCode::name) < 0 ||
        place_of(name, options.ignore) >= 0) {
      continue;
    }
    records.columns.push_back(file.read(name));
    records.columns.back().name = known_as;
  }
  std::vector<std::string> absent;
  for (const auto& code : model.encoding) {
    if (place_of(code.name, records.columns, &Column::name) < 0) absent.push_back(code.name);
  }
  if (records.columns.empty()) {
    fail<ConfigError>(
        "{} has none of the model's columns, which are: {}. Pair them in stations.source.columns.",
        options.table.file.string(), fmt::join(absent, ", "));
  }
  if (!absent.empty()) {
    spdlog::warn("{} lacks {}, which the model reads as missing.", options.table.file.string(),
                 fmt::join(absent, ", "));
  }
  return records;
}

// Each target's last row that holds a value.
std::vector<int64_t> latest_rows(const Records& records, const StationOptions& options) {
  const auto wanted = find_targets(records, options);
  std::vector<int64_t> counts(wanted.size());
  std::vector<int64_t> last(wanted.size());
  for (int64_t row = 0; row < records.size(); ++row) {
    const auto lacks = [&](const Column& column) { return std::isnan(column.values[row]); };
    if (std::ranges::all_of(records.columns, lacks)) continue;
    ++counts[records.stations[row]];
    last[records.stations[row]] = row;
  }
  std::vector<int64_t> rows;
  for (size_t station = 0; station < wanted.size(); ++station) {
    if (!wanted[station]) continue;
    const bool enough = counts[station] >= kFewestDays;
    if (enough) rows.push_back(last[station]);
    if (counts[station] >= kDaysForAllSeasons) continue;
    spdlog::warn("{} has only {} days to give its usual weather, so {}.",
                 records.station_names[station], counts[station],
                 enough ? "its prediction is less sure" : "it is left out");
  }
  if (rows.empty()) {
    fail(
        "{}: a prediction needs {} days of a station's records, to know its usual weather, but no "
        "target has so many. Add the latest days to the earlier records.",
        options.table.file.string(), kFewestDays);
  }
  return rows;
}

}  // namespace

std::vector<std::vector<std::string>> predict_tomorrow(const StationOptions& options) {
  check_outputs(options, std::array{kTomorrowFile});
  const auto model = load_classifier(options.model);
  const auto records = read_for(model, options);
  const auto rows = at::tensor(latest_rows(records, options));
  const auto inputs =
      make_inputs(records, model.encoding,
                  {model.window, options.neighbours, model.scales_by_station}, Day::max());
  auto table = prediction_table(records, inputs, model, rows);
  if (!options.output_dir.empty()) {
    if (options.before_writing) options.before_writing();
    io::write_text(options.output_dir / kTomorrowFile, predictions_csv(table));
  }
  return table;
}

}  // namespace australis::stations
