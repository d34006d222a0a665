#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

#include "australis/core/time.h"

// The equal-weighted cosine estimator of low-frequency econometrics (Mueller and Watson). A
// series' projections on its slowest cosines are close to independent, and vary as its mean does,
// whatever the autocorrelation at shorter times. Being sums, they need no series in memory.
namespace australis::score {

/// One for each month that the starts span, within limits; none for too few starts.
int64_t cosine_terms(int64_t starts, Hours span);

/// Float64 (1 + terms, count), for starts `first` onwards of `total`. Its product with the series
/// gives the mean, then the projections.
at::Tensor series_weights(int64_t terms, int64_t total, int64_t first, int64_t count);

/// Half the width of the 95% interval, from projections (terms, ...). NaN without terms.
at::Tensor margin(const at::Tensor& projections);

}  // namespace australis::score
