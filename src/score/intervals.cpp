#include "score/intervals.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace australis::score {
namespace {

constexpr int64_t kFewestStarts = 8;
constexpr int64_t kFewestTerms = 3;

// The 97.5% points of Student's t, from 1 degree of freedom.
constexpr std::array kStudent{12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306,
                              2.262,  2.228, 2.201, 2.179, 2.160, 2.145, 2.131, 2.120,
                              2.110,  2.101, 2.093, 2.086, 2.080, 2.074, 2.069, 2.064};

}  // namespace

int64_t cosine_terms(int64_t starts, Hours span) {
  if (starts < kFewestStarts) return 0;
  const int64_t most = std::min<int64_t>(std::ssize(kStudent), starts / 2);
  return std::clamp<int64_t>(span / std::chrono::days(30), kFewestTerms, most);
}

at::Tensor series_weights(int64_t terms, int64_t total, int64_t first, int64_t count) {
  const auto phase =
      (at::arange(first, first + count, at::kDouble) + 0.5) * (std::numbers::pi / total);
  auto weights = at::outer(at::arange(terms + 1, at::kDouble), phase).cos_().div_(total);
  weights.slice(0, 1).mul_(std::numbers::sqrt2);
  return weights;
}

at::Tensor margin(const at::Tensor& projections) {
  const int64_t terms = projections.size(0);
  if (terms == 0) return at::full(projections.sizes().slice(1), NAN, projections.options());
  return projections.square().mean(0).sqrt_().mul_(kStudent.at(terms - 1));
}

}  // namespace australis::score
