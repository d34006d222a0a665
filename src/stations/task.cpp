#include "stations/task.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include "australis/core/error.h"
#include "australis/select/select.h"
#include "stations/pairing.h"

namespace australis::stations {
namespace {

using std::chrono::days;
using Rows = std::vector<int64_t>;

struct Split {
  Day test_from;
  Rows before_test;  ///< Labelled or not. All scaling comes from these.
  Rows training;
  Rows test;
  Rows unlabelled;
  std::optional<Day> last_day;
};

Split split(const Records& records, const std::vector<bool>& wanted, Day test_from) {
  Split rows{test_from};
  for (int64_t row = 0; row < records.size(); ++row) {
    if (!wanted[records.stations[row]]) continue;
    const Day day = records.days[row];
    if (day < test_from) {
      rows.before_test.push_back(row);
      rows.last_day = std::max<std::optional<Day>>(rows.last_day, day);
    }
    // A label is tomorrow's weather, so the eve of the test period may not train.
    if (records.labels[row] == select::kUnlabelled) {
      rows.unlabelled.push_back(row);
    } else if (day >= test_from) {
      rows.test.push_back(row);
    } else if (day + days(1) < test_from) {
      rows.training.push_back(row);
      rows.last_day = std::max<std::optional<Day>>(rows.last_day, day + days(1));
    }
  }
  return rows;
}

// Whether a column gives the targets' dates, stations or labels.
bool is_index_or_label(const std::string& name, const Records& records, const Table& table) {
  return place_of(name, records.index_columns) >= 0 || folded(name) == folded(table.label.column);
}

void rename_columns(Records& records, const StationOptions& options) {
  const auto& table = options.table;
  for (const auto& [own, other] : options.source.columns) {
    if (place_of(own, records.columns, &Column::name) >= 0 ||
        is_index_or_label(own, records, table)) {
      continue;
    }
    fail<ConfigError>(
        "stations.source.columns: '{}' is no feature of {}. Write {{its column: the source's}}.",
        own, table.file.string());
  }
  std::set<std::string> seen;
  for (auto& column : records.columns) {
    column.name = source_name(column.name, options.source);
    if (!seen.insert(folded(column.name)).second) {
      fail<ConfigError>("stations.source.columns gives two columns the name '{}'.", column.name);
    }
  }
}

// Only the columns that the targets have too.
Records read_source(const StationOptions& options, const Records& target, Day test_from) {
  auto table = options.source.table;
  const auto& own = options.table;
  // A column that was found without a key is found so in the source too, unless the map names it.
  auto dates = target.index_columns;
  const auto station = own.station == "none" ? own.station : dates.back();
  if (own.station != "none") dates.pop_back();
  const auto is_mapped = [&](const auto& name) {
    return source_name(name, options.source) != name;
  };
  if (table.date.empty() && (!own.date.empty() || std::ranges::any_of(dates, is_mapped))) {
    for (const auto& name : own.date.empty() ? dates : own.date) {
      table.date.push_back(source_name(name, options.source));
    }
  }
  if (table.station.empty() && (!own.station.empty() || is_mapped(station))) {
    table.station = source_name(station, options.source);
  }
  if (table.label.column.empty()) {
    table.label = {source_name(own.label.column, options.source), own.label.thresholds};
  }
  ColumnChoice choice{.missing = options.missing, .strict = false, .test_from = test_from};
  for (const auto& column : target.columns) choice.features.push_back(column.name);
  try {
    return read_records(table, choice);
  } catch (const ConfigError& error) {
    fail<ConfigError>("{} As this file is the source, its keys are those under stations.source.",
                      error.what());
  }
}

// The stations of a source file that are no targets.
std::vector<bool> without_targets(const Records& source, const Records& target,
                                  const std::vector<bool>& wanted, const StationOptions& options) {
  // A file of one station gives it the file's name, which says little.
  const bool by_name = options.table.station != "none" && options.source.table.station != "none";
  auto stations = find_targets_in(source, target, wanted, by_name);
  std::vector<std::string> names;
  for (size_t i = 0; i < stations.size(); ++i) {
    if (stations[i]) names.push_back(source.station_names[i]);
  }
  const auto file = options.source.table.file.string();
  if (names.size() == stations.size()) {
    fail<ConfigError>(
        "Every station of the source {} is a target, by its name or its records. Leave some out of "
        "stations.targets, give another source, or set stations.transfer: false.",
        file);
  }
  if (!names.empty()) {
    spdlog::warn("The source {} holds targets too, which are left out of it: {}.", file,
                 fmt::join(names, ", "));
  }
  stations.flip();
  return stations;
}

void prepare_source(Task& task, const Records& records, const Split& rows, InputOptions form) {
  if (rows.training.empty()) {
    fail<ConfigError>(
        "The source has no labelled day before the test period. Leave some stations out of "
        "stations.targets, move stations.test_from, give stations.source.file or .model, or set "
        "stations.transfer: false.");
  }
  auto& model = task.source_model;
  model = {.classes = records.classes, .window = form.window, .last_day = rows.last_day};
  extend_encoding(model.encoding, records, rows.before_test);
  task.source = make_inputs(records, model.encoding, form, rows.test_from);
  task.source_rows = at::tensor(rows.training);
}

void check_shared_columns(const Task& task, const StationOptions& options) {
  const auto& encoding = task.source_model.encoding;
  std::vector<std::string> known(encoding.size());
  std::ranges::transform(encoding, known.begin(), &ColumnCode::name);
  const auto& table = options.table;
  for (const auto& [own, other] : options.source.columns) {
    if (place_of(other, known) >= 0) continue;
    if (is_index_or_label(own, task.records, table)) continue;
    fail<ConfigError>("stations.source.columns: the source has no feature '{}' for '{}'.", other,
                      own);
  }
  const auto shared = [&](const Column& column) { return place_of(column.name, known) >= 0; };
  if (std::ranges::none_of(task.records.columns, shared)) {
    fail<ConfigError>("{} shares no feature with the source. Pair them in stations.source.columns.",
                      table.file.string());
  }
}

}  // namespace

std::vector<bool> find_targets(const Records& records, const StationOptions& options) {
  std::vector<bool> targets(records.station_names.size(), options.targets.empty());
  for (const auto& name : options.targets) {
    const auto place = place_of(name, records.station_names);
    if (place < 0) {
      const auto shown =
          std::span(records.station_names).first(std::min<size_t>(targets.size(), 60));
      fail<ConfigError>("stations.targets: {} has no station '{}'. Its {} stations include: {}.",
                        options.table.file.string(), name, targets.size(), fmt::join(shown, ", "));
    }
    targets[place] = true;
  }
  return targets;
}

Classifier Task::transferred(Classifier model, uint64_t seed) const {
  if (model.classes.size() != records.classes.size()) {
    std::erase_if(model.parameters,
                  [](const auto& each) { return each.first.starts_with("head."); });
  }
  model.encoding = encoding;
  model.classes = records.classes;
  model.last_day = last_day;
  complete_parameters(model, seed);
  return model;
}

Task prepare_task(const StationOptions& options) {
  const auto file = options.table.file.string();
  const Day test_from =
      options.test_from ? std::chrono::floor<days>(*options.test_from) : Day::max();
  Task task{.source_model = {.window = options.window}, .source_rows = at::empty({0}, at::kLong)};
  auto& records = task.records;
  records = read_records(options.table,
                         {options.features, options.ignore, options.missing, true, test_from});
  auto wanted = find_targets(records, options);
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i]) task.targets.push_back(records.station_names[i]);
  }
  const auto rows = split(records, wanted, test_from);
  if (options.test_from && (rows.test.empty() || rows.training.empty())) {
    const auto [first, last] = std::ranges::minmax(records.days);
    fail<ConfigError>(
        "stations.test_from: the targets need labelled days before {} and from then on, but have "
        "{} "
        "and {}. {} runs from {} to {}. Move the date, or write `none` to go without a test.",
        to_string(test_from), rows.training.size(), rows.test.size(), file, to_string(first),
        to_string(last));
  }

  if (options.transfer) {
    const InputOptions form{options.window, options.neighbours};
    rename_columns(records, options);
    if (!options.source.model.empty()) {
      task.source_model = load_classifier(options.source.model);
    } else if (!options.source.table.file.empty()) {
      const auto source = read_source(options, records, test_from);
      const auto others = without_targets(source, records, wanted, options);
      prepare_source(task, source, split(source, others, test_from), form);
    } else {
      wanted.flip();
      prepare_source(task, records, split(records, wanted, test_from), form);
    }
    if (task.source_model.last_day >= test_from) {
      fail<ConfigError>(
          "{} has learnt from days up to {}, so a test from {} would flatter it. Move "
          "stations.test_from later, or write `none`.",
          options.source.model.string(), to_string(*task.source_model.last_day),
          to_string(test_from));
    }
    check_shared_columns(task, options);
    const auto& theirs = task.source_model.classes;
    if (!pair_classes(records, theirs, options.source)) {
      if (rows.training.empty()) {
        fail<ConfigError>(
            "The targets' classes {} are not the source's {}, and no label can teach them. Give "
            "both the same classes.",
            records.classes, theirs);
      }
      spdlog::warn(
          "The classes {} are not the source's {}, so only the targets' labels teach them.",
          records.classes, theirs);
    }
  }
  if (records.classes.size() < 2 || (!options.transfer && rows.training.empty())) {
    fail("{}: the label {} needs labelled days of at least two classes, but has {} days of {}.",
         file, options.table.label.column, rows.training.size(), records.classes);
  }

  task.encoding = task.source_model.encoding;
  extend_encoding(task.encoding, records, rows.before_test);
  if (task.encoding.empty()) fail("{} has no column to predict from: none varies.", file);
  task.target = make_inputs(
      records, task.encoding,
      {task.source_model.window, options.neighbours, task.source_model.scales_by_station},
      test_from);
  task.pool = at::tensor(rows.training, at::kLong);
  task.test = at::tensor(rows.test, at::kLong);
  task.unlabelled = at::tensor(rows.unlabelled, at::kLong);
  task.last_day = std::max(rows.last_day, task.source_model.last_day);
  return task;
}

}  // namespace australis::stations
