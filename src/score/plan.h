#pragma once

#include <vector>

#include "australis/score/score.h"
#include "score/sums.h"

namespace australis::score {

/// The starts that every source can forecast, and the analyses around each that scoring reads.
struct Plan {
  Sources sources;
  std::vector<Hours> leads;
  std::vector<Time> starts;
  Hours spacing;
  Hours history;
  Hours horizon;

  /// Ascending: from `before` each start up to its horizon.
  std::vector<Time> times(std::span<const Time> some_starts, Hours before) const;
  int64_t most_members() const;
};

/// Both throw ConfigError for options that cannot be scored.
SumsLayout plan_sums(const Layout& fields, const Window& cells, bool anomalies, int64_t members,
                     const ScoreOptions& options);
Plan plan_starts(forecast::Frames& frames, const Sources& sources, const ScoreOptions& options,
                 std::span<const Hours> leads);

}  // namespace australis::score
