#pragma once

#include "australis/stations/options.h"

namespace australis::stations {

inline constexpr std::string_view kAllLabels = "all";

/// Each from 0 to 1. Precision, recall and F1 are those of the last class if there are two, and
/// else means over the classes that occur or are predicted. Brier is half the sum over classes.
struct Metrics {
  double accuracy = 0;
  double precision = 0;
  double recall = 0;
  double f1 = 0;
  double brier = 0;
};

inline constexpr std::pair<std::string_view, double Metrics::*> kMetrics[] = {
    {"accuracy", &Metrics::accuracy},
    {"precision", &Metrics::precision},
    {"recall", &Metrics::recall},
    {"f1", &Metrics::f1},
    {"brier", &Metrics::brier}};

/// A row of `stations.csv`.
struct Score {
  std::string rule;  ///< Or kAllLabels.
  uint64_t seed = 0;
  double fraction = 0;
  Metrics metrics;
};

struct StationResult {
  std::vector<Score> scores;
  std::vector<std::string> targets;
  std::vector<std::string> classes;
  std::vector<std::string> features;
  int64_t source_days = 0;  ///< Labelled, as are the next two.
  int64_t pool_days = 0;
  int64_t test_days = 0;
  int64_t unlabelled_days = 0;
  double majority_accuracy = 0;  ///< Of always answering the pool's commonest class.
};

/// False in a build without utf8proc, where run_stations can only fail.
bool reads_csv();

/// Trains on the source, transfers to the targets, and asks for their labels in rounds under each
/// rule and seed. Writes `stations.csv`, `queries.csv`, `station-model.safetensors`,
/// `predictions.csv` and `label-next.csv`. LibTorch is held to one thread a job while it runs.
StationResult run_stations(const StationOptions& options);

/// Predicts the day after each target's last record with `options.model`, and trains nothing.
/// Writes `tomorrow.csv`, and returns its header and rows.
std::vector<std::vector<std::string>> predict_tomorrow(const StationOptions& options);

/// One metric of one rule and fraction, over the seeds.
struct CurvePoint {
  double fraction = 0;
  double mean = 0;
  double deviation = 0;  ///< 0 for one seed.
};

struct Curve {
  std::string rule;
  std::vector<CurvePoint> points;
};

std::vector<Curve> learning_curves(const StationResult& result, double Metrics::* metric);

/// A header, then each rule's last scores as means and deviations over the seeds.
std::vector<std::vector<std::string>> summary_rows(const StationResult& result);

}  // namespace australis::stations
