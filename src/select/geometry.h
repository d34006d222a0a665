#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

/// Points are float32 (count, width), and always come from `standardised`.
namespace australis::select {

/// Centred, and scaled so that the mean squared distance between two points is 1.
at::Tensor standardised(const at::Tensor& embeddings);

/// (a's count, b's count): exp(-squared distance / 2).
at::Tensor similarity(const at::Tensor& a, const at::Tensor& b);

/// Each point's mean similarity to the others among the first kDensitySample.
at::Tensor density(const at::Tensor& points);

/// The first `count` of `ranking` that are no near-duplicate of an earlier pick, and then, if those
/// are too few, the best of the others.
std::vector<int64_t> without_duplicates(const at::Tensor& points, const at::Tensor& ranking,
                                        int64_t count);

/// Greedy k-centre: each pick is the point farthest from `covered` and from the earlier picks.
std::vector<int64_t> farthest_first(const at::Tensor& points, const at::Tensor& covered,
                                    int64_t count);

/// What QUIRE minimises, less the part that all points share. `targets` is (labelled, classes), +1
/// for a sample's class and -1 for the others.
at::Tensor quire_cost(const at::Tensor& points, const at::Tensor& labelled,
                      const at::Tensor& targets);

}  // namespace australis::select
