#pragma once

#include "australis/stations/stations.h"
#include "stations/task.h"

namespace australis::stations {

/// The days whose labels one round asked for, as rows of the records.
struct Query {
  std::string rule;
  uint64_t seed = 0;
  int64_t round = 0;
  at::Tensor rows;
};

/// Refuses a run that would write over one of its own inputs.
void check_outputs(const StationOptions& options, std::span<const char* const> names);

using TextTable = std::vector<std::vector<std::string>>;

/// A header, and then the prediction from each of the rows, with the date that it is valid for.
TextTable prediction_table(const Records& records, const Inputs& inputs, const Classifier& model,
                           const at::Tensor& rows);
std::string predictions_csv(TextTable table);

/// `model` has learnt from every label, and predicts the days that have none.
void write_outputs(const StationOptions& options, const Task& task,
                   const std::vector<Score>& scores, const std::vector<Query>& queries,
                   const Classifier& model);

}  // namespace australis::stations
