#include "select/geometry.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <limits>

#include "australis/select/select.h"

namespace australis::select {
namespace {

using at::Tensor;

constexpr int64_t kBlock = 256;  // Rows at a time, so that no matrix is pool by pool.
constexpr float kInfinity = std::numeric_limits<float>::infinity();
// A squared distance: a tenth of the usual distance between two samples.
constexpr float kNearDuplicate = 0.01F;

Tensor squared_distances(const Tensor& a, const Tensor& b) {
  return at::addmm(b.square().sum(1), a, b.t(), 1, -2).add_(a.square().sum(1, true));
}

template <typename Function>
Tensor by_blocks(const Tensor& points, const Function& function) {
  std::vector<Tensor> parts;
  for (const auto& block : points.split(kBlock)) parts.push_back(function(block));
  return at::cat(parts);
}

Tensor squared_distance_to_nearest(const Tensor& points, const Tensor& others) {
  if (others.size(0) == 0) return at::full({points.size(0)}, kInfinity);
  return by_blocks(points,
                   [&](const Tensor& block) { return squared_distances(block, others).amin(1); });
}

}  // namespace

Tensor standardised(const Tensor& embeddings) {
  const auto centred = embeddings - embeddings.mean(0);
  return centred / (2 * centred.square().sum(1).mean()).sqrt().clamp_min(1e-20);
}

Tensor similarity(const Tensor& a, const Tensor& b) {
  return squared_distances(a, b).mul_(-0.5).exp_();
}

Tensor density(const Tensor& points) {
  const auto sample = points.slice(0, 0, kDensitySample);
  const auto sums =
      by_blocks(points, [&](const Tensor& block) { return similarity(block, sample).sum(1); });
  const auto itself = (at::arange(points.size(0)) < kDensitySample).to(at::kFloat);
  return (sums - itself) / (sample.size(0) - itself).clamp_min(1);
}

std::vector<int64_t> without_duplicates(const Tensor& points, const Tensor& ranking,
                                        int64_t count) {
  std::vector<int64_t> picks;
  std::vector<int64_t> passed_over;
  for (const auto& block : ranking.split(kBlock)) {
    const auto candidates = points.index_select(0, block);
    const auto between = squared_distances(candidates, candidates);
    const auto nearest = squared_distance_to_nearest(
        candidates, points.index_select(0, at::tensor(picks, at::kLong)));
    for (int64_t i = 0; i < block.size(0); ++i) {
      const int64_t sample = block.const_data_ptr<int64_t>()[i];
      if (nearest.const_data_ptr<float>()[i] < kNearDuplicate) {
        passed_over.push_back(sample);
        continue;
      }
      picks.push_back(sample);
      if (std::ssize(picks) == count) return picks;
      nearest.clamp_max_(between[i]);
    }
  }
  picks.insert(picks.end(), passed_over.begin(), passed_over.begin() + (count - std::ssize(picks)));
  return picks;
}

std::vector<int64_t> farthest_first(const Tensor& points, const Tensor& covered, int64_t count) {
  const auto norms = points.square().sum(1);
  const auto nearest = squared_distance_to_nearest(points, covered);
  std::vector<int64_t> picks;
  while (std::ssize(picks) < count) {
    const auto pick = nearest.argmax().item<int64_t>();
    picks.push_back(pick);
    nearest.clamp_max_(at::addmv(norms + norms[pick], points, points[pick], 1, -2));
    nearest[pick] = -kInfinity;
  }
  return picks;
}

// Huang, Jin and Zhou minimise over points s the worst case, over s's label, of the least value of
// y' (K + I)^-1 y over the other unknown labels. By the Schur complement that least value is a
// constant plus |y_s - mean|^2 / variance, with the mean and variance of kernel ridge regression on
// the labelled points. So no pool-by-pool matrix is inverted.
Tensor quire_cost(const Tensor& points, const Tensor& labelled, const Tensor& targets) {
  const auto identity = at::eye(labelled.size(0));
  const auto factor = at::linalg_cholesky(similarity(labelled, labelled) + identity);
  const auto whiten = at::linalg_solve_triangular(factor, identity, false);
  const auto whitened_targets = whiten.mm(targets);
  const auto possible = 2 * at::eye(targets.size(1)) - 1;
  return by_blocks(points, [&](const Tensor& block) {
    const auto whitened = similarity(block, labelled).mm(whiten.t());
    const auto variance = 2 - whitened.square().sum(1);
    return squared_distances(whitened.mm(whitened_targets), possible).amax(1) / variance;
  });
}

}  // namespace australis::select
