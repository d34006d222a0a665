#include "score/ensemble.h"

#include <ATen/ATen.h>

namespace australis::score {

at::Tensor crps_row_sums(const at::Tensor& errors) {
  constexpr int64_t kMostForPairs = 64;  // Up to here, every pair is quicker than LibTorch's sort.
  const int64_t members = errors.size(1);
  auto sums = errors.abs().sum(-1).mean(1);
  const auto pairs = static_cast<double>(members * (members - 1));
  if (members > kMostForPairs) {
    // In order, member i is the greater in i pairs and the lesser in members - 1 - i.
    const auto counts = at::arange(1 - members, members, 2, errors.options());
    return sums - std::get<0>(errors.sort(1)).sum(-1).movedim(1, -1).matmul(counts) / pairs;
  }
  for (int64_t apart = 1; apart < members; ++apart)
    sums -= (errors.slice(1, apart) - errors.slice(1, 0, -apart)).abs_().sum(-1).sum(1) / pairs;
  return sums;
}

at::Tensor histogram(const at::Tensor& bin, const at::Tensor& weights, int64_t bins) {
  return at::zeros({bin.size(0), bin.size(1), bins}, weights.options())
      .scatter_add_(2, bin.flatten(2).to(at::kLong), weights.flatten(2));
}

at::Tensor rank_shares(const at::Tensor& errors, const at::Tensor& row_weights) {
  const int64_t ranks = errors.size(1) + 1;
  const auto lowest = (errors < 0).sum(1);
  const auto beyond = (errors <= 0).sum(1) + 1;
  const auto each = row_weights.unsqueeze(1) / (beyond - lowest);
  const auto steps = histogram(lowest, each, ranks + 1) - histogram(beyond, each, ranks + 1);
  return steps.cumsum(2).narrow(2, 0, ranks).clamp_min(0);
}

}  // namespace australis::score
