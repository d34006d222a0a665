#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "australis/core/layout.h"
#include "australis/score/score.h"

namespace australis::config {

struct Config;

/// One thing to score. A name alone stands for a built-in one, such as `persistence`.
struct ScoredModel {
  std::string name;
  std::string preset;
  std::filesystem::path checkpoint;
  std::filesystem::path adapter;
  std::vector<std::string> files;
  std::vector<std::string> variables;
  std::vector<int64_t> levels;
  bool dressed = false;  ///< Its single forecast is made an ensemble with its past errors.

  bool has_weights() const { return !(preset.empty() && checkpoint.empty() && adapter.empty()); }
  bool built_in() const { return !has_weights() && files.empty(); }
  bool operator==(const ScoredModel&) const = default;
};

struct ScoredRegion {
  std::string name;
  std::optional<Box> region;
  std::vector<std::string> files;  ///< Default: `data.files`.
  bool part = false;  ///< Of the forecast for `data.region`, and not a crop of its own.
};

struct ScoreConfig {
  std::vector<ScoredModel> models{{"finetuned"}};
  std::optional<std::vector<ScoredModel>> baselines;
  std::vector<ScoredRegion> regions;
  /// Unset for `train.period`; set and empty for `none`.
  std::optional<std::optional<Period>> climatology;
  std::vector<double> rain_thresholds{1, 5, 10, 25};
  std::optional<std::vector<Channel>> maps;
  std::optional<int64_t> map_lead_hours;
};

/// The models, then the baselines, each once. Throws ConfigError if two share a name.
std::vector<ScoredModel> scored_models(const Config& config);

/// The default baselines that are scored only where the data allows. `ensembles` adds theirs.
std::vector<ScoredModel> optional_baselines(const Config& config, bool ensembles);

/// The entries of `score.regions` that are parts of the first of scored_regions.
std::vector<score::Part> scored_parts(const Config& config);

/// For each region that the models run on: its name, and the configuration with its box and files.
std::vector<std::pair<std::string, Config>> scored_regions(const Config& config);

/// The configuration with an entry's weights as its `model` and `forecast.adapter`. Nothing for an
/// entry that runs no model.
std::optional<Config> with_weights_of(const ScoredModel& entry, const Config& config);

std::optional<Period> climatology_period(const Config& config);

}  // namespace australis::config
