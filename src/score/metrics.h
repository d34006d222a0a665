#pragma once

#include <vector>

#include "australis/score/scores.h"
#include "score/sums.h"

namespace australis::score {

struct Metrics {
  std::vector<Measure> measures;
  at::Tensor values;  ///< (..., measures).
};

/// From sums (..., width) that are already averaged over the starts: roots and ratios come last.
Metrics metrics(const SumsLayout& layout, const at::Tensor& means);

}  // namespace australis::score
