#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "australis/core/time.h"
#include "australis/select/rule.h"

/// Names of columns, stations and classes match whatever their case, accents and spacing.
namespace australis::stations {

/// Without thresholds, `column` holds each day's class. With them, the class is the number of
/// thresholds that tomorrow's value of `column` exceeds.
struct Label {
  std::string column;
  std::vector<double> thresholds;  ///< Increasing.
};

/// A file of records and its label. The other fields are those of observations::Table.
struct Table {
  std::filesystem::path file;
  Label label;
  std::vector<std::string> date;
  std::string station;
  std::string date_format;
};

/// Where the first model comes from. By default, it is the table's other stations.
struct TransferSource {
  /// Another file. What is left empty is as in the target's table, after `columns`.
  Table table;
  std::filesystem::path model;                 ///< Or a saved model.
  std::map<std::string, std::string> columns;  ///< From the target's names to the source's.
  std::map<std::string, std::string> classes;  ///< Likewise, where the names do not pair them.
};

struct Fitting {
  int64_t epochs = 0;
  double learning_rate = 0;
};

struct StationOptions {
  Table table;
  std::vector<std::string> targets;  ///< May be empty for all, where the source lies elsewhere.
  std::optional<Time> test_from;     ///< Without it, every day trains and nothing is scored.

  std::vector<std::string> features;  ///< Default: every column that does not give tomorrow away.
  std::vector<std::string> ignore;
  std::vector<std::string> missing;  ///< Marks of a missing value, beyond the usual ones.
  int64_t window = 3;                ///< Days, up to the one that is predicted from.
  int64_t neighbours = 8;  ///< Other stations of the file whose weather on that day is read too.

  std::filesystem::path model;  ///< The saved model that predict_tomorrow uses.

  bool transfer = true;
  TransferSource source;

  double budget = 0.2;
  int64_t rounds = 4;
  std::vector<select::Rule> rules{select::Rule::entropy_density, select::Rule::random};
  std::vector<uint64_t> seeds{0};

  Fitting from_scratch{12, 5e-3};  ///< On the source, or on the targets without transfer.
  Fitting after_transfer{8, 1.5e-3};

  std::filesystem::path output_dir;  ///< Empty writes nothing.
  /// Called once all is computed, before anything in `output_dir` changes.
  std::function<void()> before_writing;
};

inline constexpr const char* kScoresFile = "stations.csv";
inline constexpr const char* kQueriesFile = "queries.csv";
inline constexpr const char* kModelFile = "station-model.safetensors";
inline constexpr const char* kPredictionsFile = "predictions.csv";
inline constexpr const char* kLabelNextFile = "label-next.csv";
inline constexpr const char* kTomorrowFile = "tomorrow.csv";
/// Those that training writes.
inline constexpr std::array kOutputFiles{kScoresFile, kQueriesFile, kModelFile, kPredictionsFile,
                                         kLabelNextFile};

}  // namespace australis::stations
