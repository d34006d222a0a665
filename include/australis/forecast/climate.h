#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "australis/model/adapter.h"

/// Divergence that stays within the world's bounds. Both measures are medians, which a storm, being
/// local, barely moves. All states are physical (states, channels, rows, columns), on the region.
namespace australis::forecast {

/// Widens `climate` to hold these states.
void extend_climate(model::Climate& climate, const at::Tensor& states, const Layout& layout);

/// Says where the first field is far outside both `climate` and the state that its forecast began
/// from. `initial` gives those states, and is called only if the climate alone does not suffice.
std::optional<std::string> find_outside_climate(const at::Tensor& states, const Layout& layout,
                                                const model::Climate& climate,
                                                const std::function<at::Tensor()>& initial,
                                                std::span<const Time> starts, Hours lead);

}  // namespace australis::forecast
