#pragma once

#include "stations/encoding.h"

namespace australis::stations {

/// What a sample holds after its days, in this order.
enum Context : int64_t {
  kStationMean,
  kSeasonMean,  ///< The station's, at that time of year.
  kNeighbours,  ///< Their departures from their seasons, on the sample's own day.
  kContexts
};

/// What the classifier reads.
struct Inputs {
  /// float32 (any, features): each record, zeros for a missing day, and then the contexts.
  at::Tensor features;
  /// int64 (records, window + kContexts): rows of `features`, first the days up to the record's
  /// own.
  at::Tensor windows;
  at::Tensor labels;     ///< int64 (records)
  at::Tensor tomorrows;  ///< int64 (records): rows of `features`, to be predicted and never read.

  /// (samples, window + kContexts, features)
  at::Tensor batch(const at::Tensor& rows) const;
};

struct InputOptions {
  int64_t window = 0;  ///< Days.
  int64_t neighbours = 0;
  bool scales_by_station = true;
};

/// The means and scales, and the choice of neighbours, come from the days before `test_from`.
Inputs make_inputs(const Records& records, const Encoding& encoding, InputOptions options,
                   Day test_from);

}  // namespace australis::stations
