#pragma once

#include "stations/classifier.h"

namespace australis::stations {

enum class Stage {
  /// As `targets_alone`, and it also learns each of tomorrow's numbers, which tell far more than a
  /// class does. On the targets those would be labels that no rule has paid for.
  source,
  /// Weights decay, and columns and neighbours are hidden at random, so that the result also serves
  /// records that have fewer.
  targets_alone,
  after_transfer
};

/// Minimises the cross-entropy of the labelled `rows`.
Classifier fit(Classifier classifier, const Inputs& inputs, const at::Tensor& rows,
               const Fitting& fitting, Stage stage, at::Generator generator);

}  // namespace australis::stations
