#pragma once

#include "data/series.h"

namespace australis::data {

/// Records that add up to exactly the `length` before the stamp, or none.
std::vector<Term> accumulation_terms(std::span<const Entry> entries, const Stamp& stamp,
                                     Hours length);

}  // namespace australis::data
