#pragma once

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <optional>
#include <span>
#include <string>

#include "australis/core/time.h"

namespace australis::score {

/// Fills in `found` for each start that `check` faults, unless it has diverged already. `check`
/// names one fault in a batch, so a single call serves while all is well.
template <typename Check>
void note_divergence(const at::Tensor& states, std::span<const Time> starts,
                     std::span<std::string> found, const Check& check) {
  if (std::ranges::count(found, "") == 0) return;
  const std::optional<std::string> fault = check(states, starts);
  if (!fault) return;
  if (starts.size() == 1) {
    found[0] = *fault;
    return;
  }
  for (int64_t i = 0; i < std::ssize(starts); ++i) {
    note_divergence(states.narrow(0, i, 1), starts.subspan(i, 1), found.subspan(i, 1), check);
  }
}

}  // namespace australis::score
