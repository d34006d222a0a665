#pragma once

#include <cstdint>

#include "australis/select/rule.h"

namespace australis::train {

/// Training on a share of the starts, which an epoch then covers. Each round adds an equal number,
/// chosen by the model as it then is, and makes as many passes over those chosen so far.
struct Selection {
  select::Rule rule = select::Rule::entropy_density;
  double fraction = 0.2;
  int64_t rounds = 1;
};

inline constexpr const char* kSelectionFile = "selected-starts.csv";
inline constexpr const char* kSelectionHeader = "start,round\n";

}  // namespace australis::train
