#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "australis/data/forecast_file.h"
#include "australis/data/forecasts.h"
#include "australis/forecast/forecaster.h"
#include "australis/model/model.h"
#include "australis/ops/compute.h"

namespace australis::score {

/// Some starts, and the analyses around them. All fields are physical float32, on the scoring
/// device and on the region's cells.
struct Batch {
  std::vector<Time> starts;
  std::vector<Time> times;  ///< Ascending.
  at::Tensor analyses;      ///< (times, channels, rows, columns).
  at::Tensor climate;       ///< Likewise; undefined without a climatology.

  /// The entries of `by_time` (times, ...) that lie `offset` after each start: (starts, ...).
  at::Tensor after(const at::Tensor& by_time, Hours offset) const;
};

/// What the scorer, and a reader of the scores, must know about a source.
struct SourceFacts {
  std::string name;
  std::string description;
  /// Covers all that decides the forecasts, apart from the analyses. Sums on disk are reused only
  /// under the same identity, and never where it is empty.
  std::string identity;
  std::optional<Layout> layout;  ///< Where it gives only some of the analyses' channels.
  Hours step{6};                 ///< It gives the leads that are multiples of this.
  Hours history{0};              ///< How long before a start it reads analyses.
  int64_t members = 1;
  int64_t batch_size = 0;  ///< Starts. 0 for any.
  std::vector<Period> training_periods;
  bool future_analyses = false;  ///< Its boundaries come from analyses after the start.
  std::set<std::string> notes;   ///< As Caveats::notes.
  bool climatology = false;      ///< It needs Batch::climate.
  bool may_have_gaps = false;    ///< NaN stands for missing data, rather than for divergence.

  void set_caveats(const Caveats& caveats) {
    training_periods = caveats.training_periods;
    future_analyses = caveats.future_analyses;
    notes = caveats.notes;
  }
};

/// Anything that forecasts: a model, a baseline, or files.
class Source {
 public:
  /// Takes (starts, channels, rows, columns) on the region's cells, on any device. An ensemble
  /// gives (starts, members, channels, rows, columns).
  using Receiver = std::function<void(Hours lead, const at::Tensor& state)>;

  explicit Source(SourceFacts facts) : facts_(std::move(facts)) {}
  virtual ~Source() = default;

  const SourceFacts& facts() const { return facts_; }
  virtual bool has(Time /*start*/, std::span<const Hours> /*leads*/) const { return true; }
  /// Covers what else one start's forecast reads, such as a driver, as `identity` covers the rest.
  virtual std::string other_inputs(Time /*start*/, std::span<const Hours> /*leads*/) const {
    return {};
  }

  /// Gives each of the ascending `leads` in turn. Returns, for each start, where it diverged or an
  /// empty text; or nothing, if it does not look.
  virtual std::vector<std::string> forecast(const Batch& batch, std::span<const Hours> leads,
                                            const Receiver& receive) = 0;

 protected:
  SourceFacts facts_;
};

using Sources = std::vector<std::shared_ptr<Source>>;

struct ModelOptions {
  std::string description;  ///< Such as the checkpoint's path. The preset is named in any case.
  bool check = true;        ///< Look for divergence.
  Time near = Time::min();  ///< As for forecast::Forecaster.
  forecast::Ensemble ensemble;
};

std::shared_ptr<Source> model_source(std::string name, const model::Model& model,
                                     const std::shared_ptr<forecast::Frames>& frames,
                                     const ops::Compute& compute, const ModelOptions& options = {});

struct FileOptions {
  std::string description;
  bool check = true;  ///< Look for unphysical values.
  /// Of each file. Ours record their caveats, and are refused if they come from different runs.
  data::FileAttributes attributes;
};

/// `forecasts` must be on the region's cells.
std::shared_ptr<Source> file_source(std::string name, std::shared_ptr<data::Forecasts> forecasts,
                                    const FileOptions& options = {});

/// The forecasts that drive the frames' ring, from the same runs, but over the region itself.
std::shared_ptr<Source> driver_source(std::shared_ptr<forecast::Frames> frames, Hours step);

/// The analysis at the start, for every lead.
std::shared_ptr<Source> persistence();
/// The latest analysis, up to the start, from the same hour of the day as the valid time.
std::shared_ptr<Source> same_hour_yesterday();
/// The climatology of ScoreOptions::climatology.
std::shared_ptr<Source> climatology();

/// Where the two baselines below draw their members from: times of `period` at the same hour of the
/// day, and as near in the season as there are any.
struct Past {
  std::shared_ptr<forecast::Frames> frames;
  Period period;
  uint64_t seed = 0;
};

/// Analyses from the past, as an ensemble that knows the climate and nothing of the weather.
std::shared_ptr<Source> climatological_ensemble(const Past& past);

/// A single forecast, made an ensemble by subtracting whole fields of its own errors at the same
/// lead from past starts. That also takes away its bias.
std::shared_ptr<Source> dressed(std::string name, std::shared_ptr<Source> single, const Past& past);

}  // namespace australis::score
