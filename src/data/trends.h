#pragma once

#include "data/series.h"

/// Tells running totals from amounts by their values. Amounts fall about as often as they rise. A
/// total never falls, in any cell, until it is reset.
namespace australis::data {

/// A record, and the next in time.
struct Succession {
  Entry before;
  Entry after;

  Time::duration step() const { return after.stamp.valid - before.stamp.valid; }
};

/// How the values change through a stretch of time. Steps after a dry time are left out, since
/// nothing could fall in them.
struct Trend {
  int64_t rises = 0;              ///< Steps in which some cell rises, and none falls.
  int64_t holds = 0;              ///< Steps in which an uneven field stays as it was.
  std::vector<Succession> falls;  ///< Steps in which some cell falls.

  /// Whether the falls are so rare, or so regular, that they must be resets.
  bool shows_totals(int64_t fewest_rises) const;
};

/// The trends of a few stretches, spread over the successions. Reads each only until it is plain.
std::vector<Trend> sample_trends(std::span<const Succession> successions, const Series& series,
                                 const Grid& grid);

}  // namespace australis::data
