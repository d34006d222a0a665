#pragma once

#include <ATen/core/Tensor.h>

#include <functional>

namespace australis::forecast {

/// Gives the state after step `step`, counted from 0, from the two states before it.
using Advance =
    std::function<at::Tensor(int64_t step, const at::Tensor& previous, const at::Tensor& current)>;

/// The ring of a roll-out.
struct Forcing {
  at::Tensor shares;                              ///< Boundary::shares: undefined for a bare crop.
  std::function<at::Tensor(int64_t step)> state;  ///< The driver's, with steps counted from 1.
};

/// The one roll-out of training, forecasting and scoring. States are normalised; `history` is
/// (2, batch, channels, rows, columns). `receive` gets each new state, with steps counted from 1.
void roll_out(const Advance& advance, const at::Tensor& history, int64_t steps,
              const Forcing& forcing,
              const std::function<void(int64_t step, const at::Tensor& state)>& receive);

}  // namespace australis::forecast
