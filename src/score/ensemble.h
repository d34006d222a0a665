#pragma once

#include <ATen/core/Tensor.h>

/// The arithmetic of ensemble scores. `errors` is (starts, members, ...): each member less the
/// truth.
namespace australis::score {

/// The fair CRPS of each value (Ferro, 2014), summed along the last axis: the members' mean
/// absolute error, less half the mean distance between two of them. For one member, it is its
/// absolute error.
at::Tensor crps_row_sums(const at::Tensor& errors);

/// Float64 (starts, fields, bins): the sum of `weights` in each bin. Both tensors are (starts,
/// fields, rows, columns), and `bin` holds whole numbers.
at::Tensor histogram(const at::Tensor& bin, const at::Tensor& weights, int64_t bins);

/// Float64 (starts, fields, members + 1): the share of the area where that many members lie below
/// the truth. Where some equal it, as in dry weather, the ranks that it could take share alike.
at::Tensor rank_shares(const at::Tensor& errors, const at::Tensor& row_weights);

}  // namespace australis::score
