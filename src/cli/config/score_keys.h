#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "australis/core/layout.h"
#include "cli/config/keys.h"

namespace australis::cli {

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

  bool has_weights() const { return !(preset.empty() && checkpoint.empty() && adapter.empty()); }
  bool built_in() const { return !has_weights() && files.empty(); }
  bool operator==(const ScoredModel&) const = default;
};

struct ScoredRegion {
  std::string name;
  std::optional<Box> region;
  std::vector<std::string> files;  ///< Default: `data.files`.
};

struct ScoreConfig {
  std::vector<ScoredModel> models{{"finetuned"}};
  std::vector<ScoredModel> baselines{{"pretrained"}, {"persistence"}};
  std::vector<ScoredRegion> regions;
  /// Unset for `train.period`; set and empty for `none`.
  std::optional<std::optional<Period>> climatology;
  std::vector<double> rain_thresholds{1, 5, 10, 25};
  std::optional<std::vector<Channel>> maps;
  std::optional<int64_t> map_lead_hours;
};

void declare_score_keys(Keys& keys, ScoreConfig& score);

/// The models, then the baselines, each once. Throws ConfigError if two share a name.
std::vector<ScoredModel> scored_models(const Config& config);

/// For each region to score: its name, and the configuration with its box and files.
std::vector<std::pair<std::string, Config>> scored_regions(const Config& config);

/// The configuration with an entry's weights as its `model` and `forecast.adapter`. Nothing for an
/// entry that runs no model.
std::optional<Config> with_weights_of(const ScoredModel& entry, const Config& config);

std::optional<Period> climatology_period(const Config& config);

}  // namespace australis::cli
