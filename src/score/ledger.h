#pragma once

#include <map>
#include <memory>

#include "australis/score/scores.h"
#include "score/store.h"
#include "score/sums.h"

namespace australis::score {

/// One source's records over one region.
struct Ledger {
  std::shared_ptr<Source> source;
  Store store;
  std::map<Time, Digest> keys;  ///< Each covers the analyses that its start depends on.
  std::optional<Store> part;    ///< Takes the new records while ranks share the starts.
};

/// Reads the records of `region.starts`, a few at a time.
ModelScores add_up(Ledger& ledger, const SumsLayout& layout, const RegionScores& region);

}  // namespace australis::score
