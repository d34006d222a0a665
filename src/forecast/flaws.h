#pragma once

#include <ATen/core/Tensor.h>

#include <span>
#include <string>

#include "australis/core/layout.h"
#include "australis/core/time.h"

namespace australis::forecast {

/// For each of `states` (times, channels, rows, columns), a phrase that names the fields with
/// missing values. Empty where it is complete.
std::vector<std::string> find_flaws(const at::Tensor& states, std::span<const Time> times,
                                    const Layout& layout);

/// Gives each missing cell of a contiguous state (channels, rows, columns) the mean of its four
/// neighbours, if it has at most one missing neighbour and its field is under 1% missing. Returns
/// how many it filled.
int64_t fill_isolated_gaps(const at::Tensor& state);

}  // namespace australis::forecast
