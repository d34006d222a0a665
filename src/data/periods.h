#pragma once

#include "data/series.h"

/// The period that each value of an accumulating variable, such as rain, covers.
namespace australis::data {

/// The part's records, each valid at the end of its period. `since` is the period's beginning, or
/// formats::kNoTime where the file does not say. Throws where what it says is ambiguous.
std::vector<formats::Record> stated_periods(const Part& part);

/// Gives a period to the entries that lack one, and drops any that can have none. Throws if the
/// values on `grid` contradict the periods, unless those are stated and `trusted`.
void settle_periods(std::vector<Entry>& entries, const Series& series, const Grid& grid,
                    bool trusted);

}  // namespace australis::data
