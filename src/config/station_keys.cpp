#include "config/schema.h"

namespace australis::config {
namespace {

using stations::Label;

Form<Label> label() {
  const auto record = form::record<Label>([](Keys& keys, Label& fields) {
    keys.add("column", fields.column, form::text()).required = true;
    keys.add("thresholds", fields.thresholds, form::list_of(form::number())).required = true;
  });
  return {[record](const Value& value) {
            return value.kind == Value::Kind::map ? record.read(value)
                                                  : Label{form::text().read(value)};
          },
          [record](const Label& fields) {
            return fields.thresholds.empty() ? to_yaml(fields.column) : record.write(fields);
          }};
}

void declare_table_keys(Keys& keys, stations::StationOptions& options) {
  auto& table = options.table;
  const auto names = form::list_of(form::text(), 0);
  keys.add("stations.file", table.file, form::path(),
           "Daily records as CSV, plain, zipped or gzipped, with one row per station and day, or "
           "per element too.");
  keys.add("stations.label", table.label, label(),
           "The column that holds each day's class, or thresholds on tomorrow's value of a column, "
           "as in `{column: Rainfall, thresholds: [1, 10]}`.");
  keys.add("stations.date", table.date, names,
           "The column of dates, or several to join with spaces, as in `[Year, Month, Day]`. "
           "Default: `date`, or else `year`, `month` and `day`.");
  keys.add("stations.station", table.station, form::text(),
           "The column of stations, or `none` if the file holds one station. Default: `location`, "
           "or else `station`.");
  keys.add("stations.date_format", table.date_format, form::text(),
           "As for strptime, such as `\"%d/%m/%Y\"`. Default: any form that has only one reading.");
  keys.add("stations.features", options.features, names,
           "The columns to predict from. Default: all that do not give tomorrow away.");
  keys.add("stations.ignore", options.ignore, names, "Columns to leave out.");
  keys.add("stations.missing", options.missing, names,
           "Marks of a missing value, beyond the usual ones such as `NA` and `-999`.");
  keys.add(
      "stations.targets", options.targets, names,
      "The target stations; the rest are the source. With another source, the default is all.");
  keys.add("stations.test_from", options.test_from, form::or_word(form::time(), "none"),
           "The first day of the test. With `none`, every day trains and nothing is scored.");
  keys.add("stations.model", options.model, form::path(),
           "A saved `station-model.safetensors`. With it nothing is trained, and the day after "
           "each target's last record is predicted.");
}

void declare_source_keys(Keys& keys, stations::StationOptions& options) {
  auto& [table, model, columns, classes] = options.source;
  keys.add("stations.transfer", options.transfer, form::flag(),
           "`false` learns from the targets alone.");
  keys.add("stations.source.file", table.file, form::path(), "Another file to take as the source.");
  keys.add("stations.source.model", model, form::path(),
           "A saved `station-model.safetensors` to take as the source. It brings its own window.");
  keys.add(
      "stations.source.columns", columns, form::map_of(form::text()),
      "From a column of `stations.file` to the source's name for it, as in `{tmax: MaxTemp}`.");
  keys.add(
      "stations.source.classes", classes, form::map_of(form::text()),
      "From a class of the targets to the source's name for it, as in `{Rain: Yes, Sunny: No}`.");
  keys.add("stations.source.label", table.label, label(), "Default: as the targets', mapped.");
  keys.add("stations.source.date", table.date, form::list_of(form::text(), 0),
           "Default: as the targets', mapped.");
  keys.add("stations.source.station", table.station, form::text(),
           "Default: as the targets', mapped.");
  keys.add("stations.source.date_format", table.date_format, form::text(),
           "Default: any form that has only one reading.");
}

void declare_learning_keys(Keys& keys, stations::StationOptions& options) {
  keys.add("stations.budget", options.budget, form::positive(1),
           "The fraction of the targets' training labels that a rule may ask for.");
  keys.add("stations.rounds", options.rounds, form::integer(1, 1000),
           "Rounds of queries, which share the budget equally.");
  keys.add("stations.rules", options.rules, form::list_of(form::choice(select::named_rules())),
           "Any of `entropy-density`, `entropy`, `least-confidence`, `margin`, `core-set`, `quire` "
           "and `random`. The first also chooses the days to label next.");
  const auto seed = form::integer(0, std::numeric_limits<int64_t>::max());
  keys.add("stations.seeds", options.seeds, form::list_of<uint64_t>({seed.read, seed.write}, 0),
           "Each rule runs once with each. Default: `seed` alone.");
  keys.add("stations.window", options.window, form::integer(1, 366),
           "Days that the classifier reads, up to the one that it predicts from.");
  keys.add("stations.neighbours", options.neighbours, form::integer(0, 100),
           "How many other stations of the file, those with the most similar weather, are read on "
           "that day too.");
  keys.add("stations.from_scratch.epochs", options.from_scratch.epochs, form::integer(1, 10'000),
           "Passes over the source, or over the targets' labels without transfer.");
  keys.add("stations.from_scratch.learning_rate", options.from_scratch.learning_rate,
           form::positive(), "AdamW's highest rate in those passes.");
  keys.add("stations.after_transfer.epochs", options.after_transfer.epochs,
           form::integer(1, 10'000), "Passes over the targets' labels after each round.");
  keys.add("stations.after_transfer.learning_rate", options.after_transfer.learning_rate,
           form::positive(), "AdamW's highest rate in those passes.");
}

}  // namespace

void declare_station_keys(Keys& keys, stations::StationOptions& options) {
  options.seeds.clear();  // The command fills in `seed`.
  declare_table_keys(keys, options);
  declare_source_keys(keys, options);
  declare_learning_keys(keys, options);
}

}  // namespace australis::config
