#pragma once

#include <ATen/core/Tensor.h>

#include <span>

#include "stations/records.h"

namespace australis::stations {

/// How one column becomes features: its values, then a 1 if it is present. A missing value is all
/// zeros, so a file that lacks the column reads like one where it is always missing.
struct ColumnCode {
  enum class Kind { number, skewed_number, compass, words };

  std::string name;
  Kind kind = Kind::number;
  double mean = 0;  ///< Of numbers; for skewed ones, such as rainfall, of their asinh.
  double deviation = 1;
  std::vector<std::string> words;  ///< The commonest, each with its own feature.

  int64_t width() const;
  bool is_number() const { return kind == Kind::number || kind == Kind::skewed_number; }
};

using Encoding = std::vector<ColumnCode>;

inline constexpr int64_t kSeasonFeatures = 2;  ///< They come before the columns' own.

int64_t feature_count(const Encoding& encoding);

/// Adds a code for each column that has none and varies within `rows`, from those rows alone.
void extend_encoding(Encoding& encoding, const Records& records, std::span<const int64_t> rows);

/// What the classifier reads.
struct Inputs {
  /// float32 (any, features): each record, each station's mean, and zeros for a missing day.
  at::Tensor features;
  /// int64 (records, window + 1): rows of `features`, for the days up to the record's own, and
  /// then for its station's mean.
  at::Tensor windows;
  at::Tensor labels;  ///< int64 (records)

  /// (samples, window + 1, features)
  at::Tensor batch(const at::Tensor& rows) const;
};

/// The stations' means come from `training_rows`.
Inputs encode(const Records& records, const Encoding& encoding, int64_t window,
              std::span<const int64_t> training_rows);

}  // namespace australis::stations
