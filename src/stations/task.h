#pragma once

#include "stations/classifier.h"

namespace australis::stations {

/// The data of a run, ready for every seed and rule. Rows are int64 tensors.
struct Task {
  /// A saved model, or else one without parameters, to be trained on `source_rows`.
  Classifier source_model;
  Inputs source;
  at::Tensor source_rows;

  Records records;  ///< Its columns go by the source's names.
  std::vector<std::string> targets;
  Encoding encoding;  ///< The source's, then any columns that only the targets have.
  Inputs target;
  at::Tensor pool;  ///< Labelled, with the labelled day before the test period.
  at::Tensor test;
  at::Tensor unlabelled;
  std::optional<Day> last_day;  ///< The latest that any training reads.

  /// The source model, trained or not, with the targets' columns and classes.
  Classifier transferred(Classifier model, uint64_t seed) const;
};

/// For each station, whether it is a target.
std::vector<bool> find_targets(const Records& records, const StationOptions& options);

Task prepare_task(const StationOptions& options);

}  // namespace australis::stations
