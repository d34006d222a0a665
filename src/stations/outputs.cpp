#include "stations/outputs.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include "australis/core/error.h"
#include "australis/core/random.h"
#include "australis/core/table.h"
#include "australis/io/files.h"
#include "australis/select/select.h"

namespace australis::stations {
namespace {

using at::Tensor;

std::span<const int64_t> each(const Tensor& rows) {
  return {rows.const_data_ptr<int64_t>(), static_cast<size_t>(rows.size(0))};
}

std::string station_and_date(const Records& records, int64_t row) {
  return csv_cell(records.station_names[records.stations[row]]) + "," +
         to_string(records.days[row]);
}

std::string scores_csv(const std::vector<Score>& scores) {
  std::string text = "rule,seed,fraction,accuracy,precision,recall,f1,brier\n";
  for (const auto& [rule, seed, fraction, m] : scores) {
    text += fmt::format("{},{},{:g},{:.6f},{:.6f},{:.6f},{:.6f},{:.6f}\n", rule, seed, fraction,
                        m.accuracy, m.precision, m.recall, m.f1, m.brier);
  }
  return text;
}

std::string queries_csv(const Records& records, const std::vector<Query>& queries) {
  std::string text = "rule,seed,round,station,date\n";
  for (const auto& [rule, seed, round, rows] : queries) {
    for (const auto row : each(rows)) {
      text += fmt::format("{},{},{},{}\n", rule, seed, round, station_and_date(records, row));
    }
  }
  return text;
}

// One more round's worth, under the first rule.
Tensor days_to_label(const StationOptions& options, const Task& task, const Classifier& model) {
  if (task.unlabelled.size(0) == 0) return task.unlabelled;
  const auto rows = at::cat({task.pool, task.unlabelled});
  const auto [probabilities, embeddings] = predict(model, task.target, rows);
  const auto picks = select::choose(
      options.rules.front(), {task.target.labels.index_select(0, rows), embeddings, probabilities},
      select::labelled_after(1, options.rounds, options.budget, rows.size(0)),
      keyed_generator(options.seeds.front(), "label next"));
  return rows.index_select(0, at::tensor(picks));
}

}  // namespace

TextTable prediction_table(const Records& records, const Inputs& inputs, const Classifier& model,
                           const Tensor& rows) {
  TextTable table{{"station", "date", "prediction"}};
  for (const auto& name : model.classes) table[0].push_back("p(" + name + ")");
  table[0].emplace_back("valid_date");
  const auto probabilities = predict(model, inputs, rows).probabilities;
  const float* next = probabilities.const_data_ptr<float>();
  for (const auto row : each(rows)) {
    const std::span day(next, model.classes.size());
    next += day.size();
    table.push_back({records.station_names[records.stations[row]], to_string(records.days[row]),
                     model.classes[std::ranges::max_element(day) - day.begin()]});
    for (const float probability : day) table.back().push_back(fmt::format("{:.4f}", probability));
    table.back().push_back(to_string(records.days[row] + std::chrono::days(1)));
  }
  return table;
}

std::string predictions_csv(TextTable table) {
  std::string text;
  for (auto& row : table) {
    std::ranges::transform(row, row.begin(), csv_cell);
    text += fmt::format("{}\n", fmt::join(row, ","));
  }
  return text;
}

void check_outputs(const StationOptions& options, std::span<const char* const> names) {
  if (options.output_dir.empty()) return;
  for (const auto& input : {options.table.file, options.source.table.file, options.source.model}) {
    for (const auto* name : names) {
      std::error_code absent;
      if (!std::filesystem::equivalent(input, options.output_dir / name, absent)) continue;
      fail<ConfigError>("This run would write over its input {}. Choose another output_dir.",
                        input.string());
    }
  }
}

void write_outputs(const StationOptions& options, const Task& task,
                   const std::vector<Score>& scores, const std::vector<Query>& queries,
                   const Classifier& model) {
  const auto& folder = options.output_dir;
  io::write_text(folder / kScoresFile, scores_csv(scores));
  io::write_text(folder / kQueriesFile, queries_csv(task.records, queries));
  save_classifier(folder / kModelFile, model);
  const auto write_predictions = [&](const char* name, const Tensor& rows) {
    io::write_text(folder / name,
                   predictions_csv(prediction_table(task.records, task.target, model, rows)));
  };
  write_predictions(kPredictionsFile, task.unlabelled);
  write_predictions(kLabelNextFile, days_to_label(options, task, model));
}

}  // namespace australis::stations
