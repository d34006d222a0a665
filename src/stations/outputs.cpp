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

std::string predictions_csv(const Task& task, const Classifier& model, const Tensor& rows) {
  std::string text = "station,date,prediction";
  for (const auto& name : model.classes) text += "," + csv_cell("p(" + name + ")");
  const auto probabilities = predict(model, task.target, rows).probabilities;
  const float* next = probabilities.const_data_ptr<float>();
  for (const auto row : each(rows)) {
    const std::span day(next, model.classes.size());
    next += day.size();
    text += fmt::format("\n{},{},{:.4f}", station_and_date(task.records, row),
                        csv_cell(model.classes[std::ranges::max_element(day) - day.begin()]),
                        fmt::join(day, ","));
  }
  return text + "\n";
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

void check_outputs(const StationOptions& options) {
  if (options.output_dir.empty()) return;
  for (const auto& input : {options.table.file, options.source.table.file, options.source.model}) {
    for (const auto* name : kOutputFiles) {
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
  io::write_text(folder / kPredictionsFile, predictions_csv(task, model, task.unlabelled));
  io::write_text(folder / kLabelNextFile,
                 predictions_csv(task, model, days_to_label(options, task, model)));
}

}  // namespace australis::stations
