#pragma once

#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

#include <cstdint>
#include <vector>

#include "australis/select/rule.h"

namespace australis::select {

inline constexpr int64_t kUnlabelled = -1;

/// Density is exact up to this many unlabelled samples, and a mean over so many of them beyond.
inline constexpr int64_t kDensitySample = 1024;
/// QUIRE fits to at most this many of the labelled samples.
inline constexpr int64_t kQuireSample = 1024;

/// Samples as the present model sees them, on the CPU. The random rule reads only the labels.
struct Candidates {
  at::Tensor labels;      ///< int64 (samples): the class, or kUnlabelled. A regression has class 0.
  at::Tensor embeddings;  ///< float32 (samples, width)
  at::Tensor probabilities;  ///< A classifier's: float32 (samples, classes).
  at::Tensor spread;         ///< A regression's, in their place: float32 (samples), not negative.
  /// For samples in order of time: those fewer than this many places apart are near-duplicates too.
  int64_t spacing = 1;
};

/// The `count` unlabelled samples that the rule values most, best first, or all if there are fewer.
/// Except under the random rule, a near-duplicate of a better pick is taken only as a last resort.
std::vector<int64_t> choose(Rule rule, const Candidates& pool, int64_t count,
                            at::Generator generator);

/// How many samples are labelled once `round` of `rounds` equal rounds have spent their shares of
/// `fraction`. It never exceeds the fraction, except that a first sample is always allowed.
int64_t labelled_after(int64_t round, int64_t rounds, double fraction, int64_t samples);

}  // namespace australis::select
