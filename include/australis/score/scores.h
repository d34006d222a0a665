#pragma once

#include <ATen/core/Tensor.h>

#include <filesystem>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "australis/core/grid.h"
#include "australis/core/layout.h"
#include "australis/core/time.h"

namespace australis::score {

/// One metric of one field. The wind's `vector_rmse` goes under its eastward component.
struct Measure {
  Channel channel;
  std::string metric;

  bool operator==(const Measure&) const = default;
};

/// "2t", "t at 850 hPa" or "10 m wind".
std::string field_name(const Measure& measure);

/// One model over one region. Tensors are float64, on the CPU.
struct ModelScores {
  std::string name;
  std::string description;
  at::Tensor values;   ///< (leads, measures). NaN where undefined, or where the model gave NaN.
  at::Tensor defined;  ///< Boolean, likewise: false for what it does not forecast, and for 0 / 0.
  /// (terms, leads, measures): independent draws of the values' sampling error, from the slowest
  /// cosines over the starts. No terms where the starts are too few.
  at::Tensor fluctuations;
  at::Tensor error_maps;  ///< (maps, rows, columns): the RMSE of each cell.
  at::Tensor example;     ///< (maps, rows, columns): the forecast from the first start.

  /// These two are for an ensemble. (leads, ranked fields, members + 1): the share of cases with so
  /// many members below the analysis.
  at::Tensor ranks;
  /// (leads, 2, thresholds, members + 1): the share of cases in which so many members reach a
  /// threshold of rain, and the share in which the analysis does too.
  at::Tensor reliability;

  int64_t members = 1;
  int64_t training_starts = 0;  ///< Starts that touch the dates it was trained on.
  bool future_analyses = false;
  std::set<std::string> notes;  ///< As Caveats::notes.
  int64_t diverged_starts = 0;
  std::string first_divergence;

  /// What a reader must know wherever these scores appear.
  std::vector<std::string> caveats() const;
};

struct RegionScores {
  std::string name;
  Grid grid;             ///< The cells that were scored.
  std::string part_of;   ///< The region that the models ran on, if they did not run on this one.
  std::string boundary;  ///< In words.
  std::vector<Time> starts;
  std::vector<Hours> leads;
  std::vector<Measure> measures;
  std::vector<ModelScores> models;
  std::optional<Period> climatology_period;
  std::string climatology;  ///< In words; empty where there is none.

  std::vector<Channel> ranked;          ///< The fields that have rank histograms.
  std::vector<double> rain_thresholds;  ///< Millimetres.

  /// Maps span `grid`, but average its cells where it is large.
  std::vector<Channel> maps;
  Hours map_lead{0};
  Time example_start;
  at::Tensor example_analysis;  ///< (maps, rows, columns).
  at::Tensor land;              ///< The land-sea mask on `grid`; undefined where there is none.

  /// Its place in `measures`.
  std::optional<int64_t> find(const Measure& measure) const;
  /// What the models are judged by: `crps` where one is an ensemble, and otherwise `rmse`.
  std::string main_metric() const;
  /// The place in `leads` of a day, or of the last lead before that.
  int64_t first_day() const;
  /// The metric's headline fields. For `rmse`, the wind's is that of the vector.
  std::vector<Measure> headlines(const std::string& metric) const;
};

/// `model` minus `reference`: two models over one region, or one model over two regions.
struct Comparison {
  const RegionScores* region;
  const ModelScores* model;
  const RegionScores* reference_region;
  const ModelScores* reference;
  at::Tensor difference;  ///< (leads, measures).
  /// Half the width of the paired 95% interval. NaN for too few starts, or for different ones.
  at::Tensor margin;
};

/// In each region, the first model against each other one; then the first model in each further
/// region against itself in the first. The result points into `regions`.
std::vector<Comparison> comparisons(std::span<const RegionScores> regions);

/// The usual fields of a summary, such as 2t and z at 500 hPa, or the nearest ones in `channels`.
std::vector<Channel> headline_channels(std::span<const Channel> channels);

/// Writes `scores.csv` and `differences.csv`, and for ensembles `ranks.csv` and `reliability.csv`.
void write_tables(const std::filesystem::path& folder, std::span<const RegionScores> regions);

/// Rows of cells, the first being the header.
using Table = std::vector<std::vector<std::string>>;

/// Each model's rain on the first day: its error, total, frequency and skill. Empty without rain.
Table rain_table(const RegionScores& region);

/// The headline errors, but rain's RMSE, at the first and last leads, and the first model's change
/// from the second.
Table summary_table(const RegionScores& region);

/// Names the first model's strongest rival, and where any rival is ahead. Empty without rivals.
std::string verdict(const RegionScores& region);

/// Each region's summary table and caveats, for the terminal.
std::string summary(std::span<const RegionScores> regions);

}  // namespace australis::score
