#pragma once

#include <ATen/core/Tensor.h>

#include <string>
#include <vector>

#include "australis/core/layout.h"
#include "australis/core/time.h"

namespace australis::train {

inline constexpr const char* kValidationErrorsFile = "validation-errors.csv";

/// RMSE on the validation starts, in physical units. Each tensor is float64 (leads, channels).
struct ValidationErrors {
  Layout layout;
  Hours step{6};
  at::Tensor tuned;
  at::Tensor base;  ///< Of the weights that the run started from.
  at::Tensor persistence;

  /// For the terminal: each variable and lead, as the mean over levels of a share of the others'.
  std::string table() const;
  /// Every field and lead, as the text of kValidationErrorsFile.
  std::string csv() const;
  /// A sentence for each variable that is worse than the base on the whole, or clearly so in part.
  std::vector<std::string> setbacks() const;
};

}  // namespace australis::train
