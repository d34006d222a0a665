#pragma once

#include <set>

#include "australis/score/score.h"
#include "score/climatology.h"
#include "score/ledger.h"
#include "score/plan.h"

namespace australis::score {

/// The cells of `region` within a part's box. Throws ConfigError if the box reaches beyond them.
Window cells_of(const Part& part, const Grid& region);

/// Cells that are scored together, the whole region or a part of it, with each source's sums there.
class Area {
 public:
  /// `cells` lie within the frames' region. `climatology` may be null.
  Area(std::string name, const Window& cells, forecast::Frames& frames, const Plan& plan,
       const Climatology* climatology, const ScoreOptions& options);

  /// One for each of the plan's sources. Opening a store repairs it, which only one rank may do.
  void open_ledgers();
  std::vector<Ledger>& ledgers() { return ledgers_; }

  /// Takes the analyses, on the whole region, that the next forecasts are compared with.
  void prepare(const Batch& batch);
  /// The forecasts of one source from some of the batch's starts: `begin`, then `add` for each
  /// lead, then `keep`. Starts that the source has gaps in are added to `gaps`.
  void begin(size_t source, std::span<const Time> starts);
  void add(Hours lead, const at::Tensor& state);
  void keep(std::span<const std::string> divergence, std::set<Time>& gaps);

  RegionScores scores(std::vector<Time> starts);

 private:
  Window on_grid() const;

  Window cells_;
  forecast::Frames& frames_;
  const Plan& plan_;
  const Climatology* climatology_;
  const ScoreOptions& options_;
  SumsLayout layout_;
  RegionScores scores_;
  std::vector<Ledger> ledgers_;
  SumAccumulator accumulator_;
  Batch batch_;
  Ledger* under_way_ = nullptr;
};

}  // namespace australis::score
