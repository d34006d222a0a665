#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "australis/core/grid.h"
#include "australis/core/layout.h"
#include "australis/core/time.h"

namespace australis::forecast {

/// Says where physical `states` (starts, channels, rows, columns) first leave the physical bounds.
std::optional<std::string> find_unphysical(const at::Tensor& states, const Layout& layout,
                                           const Grid& grid, std::span<const Time> starts,
                                           Hours lead);

using DivergenceCheck = std::function<std::optional<std::string>(const at::Tensor& states,
                                                                 std::span<const Time> starts)>;

/// Fills in `found` for each start that `check` faults, unless it has diverged already. `check`
/// names one fault in a batch, so a single call serves while all is well.
void note_divergence(const at::Tensor& states, std::span<const Time> starts,
                     std::span<std::string> found, const DivergenceCheck& check);

/// Raises the variables that are never negative, such as humidity, to zero in `states` (...,
/// channels, rows, columns). The model may dip below that, as the analyses do.
void floor_at_zero(const at::Tensor& states, const Layout& layout);

}  // namespace australis::forecast
