#pragma once

#include <ATen/core/Tensor.h>

#include "australis/stations/stations.h"

namespace australis::stations {

/// `probabilities` is (samples, classes), and `labels` int64 (samples).
Metrics measure(const at::Tensor& probabilities, const at::Tensor& labels);

}  // namespace australis::stations
