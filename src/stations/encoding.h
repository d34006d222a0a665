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

/// From 0 up to 1.
double time_of_year(Day day);

int64_t feature_count(const Encoding& encoding);

/// Adds a code for each column that has none and varies within `rows`, from those rows alone.
void extend_encoding(Encoding& encoding, const Records& records, std::span<const int64_t> rows);

/// float32 (records, features)
at::Tensor encode_days(const Records& records, const Encoding& encoding);

/// int64: the features that are numbers. The one after each says whether it is present.
at::Tensor number_places(const Encoding& encoding);
/// int64 (features): the feature that says whether each is present. The season's are their own.
at::Tensor presence_places(const Encoding& encoding);

}  // namespace australis::stations
