#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "australis/train/recipe.h"

namespace australis::train {

inline constexpr const char* kRunStateFile = "state.safetensors";
inline constexpr const char* kMetricsFile = "metrics.csv";
inline constexpr const char* kMetricsHeader =
    "step,epoch,loss,learning_rate,gradient_norm,samples,seconds,memory_gib,rollout_steps\n";
inline constexpr const char* kValidationFile = "validation.csv";
inline constexpr const char* kValidationHeader = "step,epoch,loss\n";
inline constexpr int kRunStateFormatVersion = 2;

/// How far the run in an output folder got.
struct SavedRun {
  int64_t step = 0;  ///< The optimiser steps that were made.
  bool finished = false;
  std::map<std::string, std::string> settings;
  std::optional<Recipe> recipe;  ///< Once the race is over.
  /// The format version that the run began in. One of version 1 keeps that release's defaults.
  int first_format = kRunStateFormatVersion;

  /// Throws ConfigError, naming each key that `now` gives another value.
  void require_same(const std::map<std::string, std::string>& now) const;
};

std::optional<SavedRun> find_saved_run(const std::filesystem::path& output_dir);

}  // namespace australis::train
