#pragma once

#include "data/series.h"

namespace australis::data {

/// When the accumulation in each of the field's records began: formats::kNoTime where that is
/// unknown.
std::vector<Time> accumulation_starts(const formats::Field& field);

/// Records that add up to exactly the `length` before the stamp, or none.
std::vector<Term> accumulation_terms(std::span<const Entry> entries, const Stamp& stamp,
                                     Hours length);

}  // namespace australis::data
