#pragma once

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

/// Raises negative humidity to zero in `states` (..., channels, rows, columns), as it is written
/// and scored. The model may dip below zero, as the analyses do, but no user can do anything with
/// that.
void floor_humidity(const at::Tensor& states, const Layout& layout);

}  // namespace australis::forecast
