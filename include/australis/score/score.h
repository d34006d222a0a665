#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "australis/forecast/starts.h"
#include "australis/score/scores.h"
#include "australis/score/source.h"

namespace australis::score {

struct ScoreOptions {
  Period period;  ///< Of the starts.
  forecast::StartHours start_hours = forecast::kEveryStartHour;
  int64_t steps = 8;
  Hours step{6};
  /// The years of the climatology, which anomaly correlation and activity need.
  std::optional<Period> climatology;
  std::vector<double> rain_thresholds{1, 5, 10, 25};  ///< Millimetres in a step.
  std::optional<std::vector<Channel>> maps;           ///< Default: two or three headline fields.
  std::optional<Hours> map_lead;                      ///< Default: the last.
  at::Device device = at::kCPU;
  int64_t batch_size = 0;        ///< 0 leaves it to the sources.
  std::filesystem::path folder;  ///< Keeps each start's sums, for this run and the next.
  /// More to score, each left out if it lacks its climatology, or over a tenth of the starts.
  Sources where_possible;
};

/// A box within a region.
struct Part {
  std::string name;
  Box box;
};

/// Scores every source against the analyses, over the frames' region and on the same starts.
/// Ranks share the starts, and only the first gets the result.
RegionScores score_region(const std::string& name, forecast::Frames& frames, const Sources& sources,
                          const ScoreOptions& options);

/// As score_region, followed by the scores of the same forecasts over each part.
std::vector<RegionScores> score_with_parts(const std::string& name, std::span<const Part> parts,
                                           forecast::Frames& frames, const Sources& sources,
                                           const ScoreOptions& options);

}  // namespace australis::score
