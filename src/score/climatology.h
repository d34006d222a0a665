#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "australis/core/digest.h"
#include "australis/data/dataset.h"

namespace australis::score {

/// For each cell of the region and each hour of the day: a mean, plus annual and half-yearly
/// cycles where the period has data in all twelve months.
class Climatology {
 public:
  /// Nothing where the period lacks one of the hours of the day in `needed`.
  static std::optional<Climatology> fit(const data::Dataset& dataset, const Window& region,
                                        const Period& period, std::span<const Time> needed,
                                        at::Device device);

  /// (times, channels, rows, columns), on the device.
  at::Tensor at(std::span<const Time> times) const;

  const std::string& description() const { return description_; }
  Digest identity() const { return identity_; }

 private:
  std::map<Hours, at::Tensor> coefficients_;  ///< (terms, channels, rows, columns).
  std::optional<int64_t> rain_;
  std::string description_;
  Digest identity_ = 0;
};

}  // namespace australis::score
