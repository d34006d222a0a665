#pragma once

#include <ATen/core/Tensor.h>

#include <span>

#include "australis/core/grid.h"
#include "australis/core/time.h"

/// Aurora's Fourier codes: float32 (values, width), always computed on the CPU.
namespace australis::model {

struct PatchCodes {
  at::Tensor position;  ///< (patches, width)
  at::Tensor scale;
};

PatchCodes patch_codes(const Grid& grid, int64_t patch, int64_t width);
at::Tensor level_codes(std::span<const int> levels, int64_t width);
at::Tensor lead_code(Hours lead, int64_t width);
at::Tensor absolute_time_codes(std::span<const Time> times, int64_t width);

}  // namespace australis::model
