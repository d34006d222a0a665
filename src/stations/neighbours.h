#pragma once

#include "stations/encoding.h"

namespace australis::stations {

/// (records, features): for each record, the weighted mean of the same day's `anomalies` at the
/// `count` stations whose numbers varied most like its station's before `test_from`. It is zero
/// where they have no record. `anomalies` has that shape too, and keeps the features of presence.
at::Tensor weather_nearby(const Records& records, const Encoding& encoding,
                          const at::Tensor& anomalies, int64_t count, Day test_from);

}  // namespace australis::stations
