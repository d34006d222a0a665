#include "australis/select/select.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <span>

#include "australis/core/error.h"
#include "select/geometry.h"

namespace australis::select {
namespace {

using at::Tensor;

void check_part(const Tensor& part, std::string_view name, int64_t axes, int64_t samples) {
  if (!part.defined() || part.dim() != axes || part.size(0) != samples) {
    fail("choose: expected {} with {} axes and {} rows, but found {}.", name, axes, samples,
         part.defined() ? c10::str(part.sizes()) : "none");
  }
  if (!part.isfinite().all().item<bool>()) {
    fail("Cannot choose samples: not all of the model's {} are finite. Lower the learning rate.",
         name);
  }
}

// For a Gaussian forecast, entropy, confidence and margin are all monotonic in the spread.
Tensor uncertainty(Rule rule, const Candidates& pool) {
  if (pool.spread.defined()) {
    check_part(pool.spread, "spreads", 1, pool.labels.size(0));
    return pool.spread;
  }
  const auto& probabilities = pool.probabilities;
  check_part(probabilities, "probabilities", 2, pool.labels.size(0));
  if (rule == Rule::least_confidence) return 1 - probabilities.amax(1);
  if (rule == Rule::margin) {
    const auto best = std::get<0>(probabilities.topk(2, 1));
    return 1 - (best.select(1, 0) - best.select(1, 1));
  }
  return at::special_entr(probabilities).sum(1);
}

// A regression has no classes to be unsure of, which leaves QUIRE its term for coverage.
Tensor signed_classes(const Candidates& pool, const Tensor& samples) {
  if (!pool.probabilities.defined()) return at::zeros({samples.size(0), 1});
  const auto labels = pool.labels.index_select(0, samples).unsqueeze(1);
  return 2 * (labels == at::arange(pool.probabilities.size(1))).to(at::kFloat) - 1;
}

// Moves to the back each place whose sample lies too near a labelled one, or a better one.
Tensor spaced_out(const Tensor& ranking, const Candidates& pool, const Tensor& unlabelled) {
  const auto labels = pool.labels.accessor<int64_t, 1>();
  std::vector<bool> crowded(labels.size(0));
  const auto claim = [&](int64_t sample) {
    std::fill(crowded.begin() + std::max<int64_t>(sample - pool.spacing + 1, 0),
              crowded.begin() + std::min(sample + pool.spacing, labels.size(0)), true);
  };
  for (int64_t sample = 0; sample < labels.size(0); ++sample) {
    if (labels[sample] != kUnlabelled) claim(sample);
  }
  std::vector<int64_t> front;
  std::vector<int64_t> back;
  for (const auto place : std::span(ranking.const_data_ptr<int64_t>(), ranking.size(0))) {
    const int64_t sample = unlabelled.const_data_ptr<int64_t>()[place];
    (crowded[sample] ? back : front).push_back(place);
    if (!crowded[sample]) claim(sample);
  }
  front.insert(front.end(), back.begin(), back.end());
  return at::tensor(front);
}

// Places in `unlabelled`.
std::vector<int64_t> pick(Rule rule, const Candidates& pool, const Tensor& unlabelled,
                          const Tensor& labelled, int64_t count) {
  check_part(pool.embeddings, "embeddings", 2, pool.labels.size(0));
  const auto all = standardised(pool.embeddings);
  const auto points = all.index_select(0, unlabelled);
  if (rule == Rule::core_set) return farthest_first(points, all.index_select(0, labelled), count);
  Tensor worth;
  if (rule == Rule::quire) {
    const auto known = labelled.slice(0, 0, kQuireSample);
    worth = -quire_cost(points, all.index_select(0, known), signed_classes(pool, known));
  } else {
    worth = uncertainty(rule, pool).index_select(0, unlabelled);
    if (rule == Rule::entropy_density) worth *= density(points);
  }
  const auto ranking = worth.argsort(/*stable=*/true, 0, /*descending=*/true);
  return without_duplicates(points, spaced_out(ranking, pool, unlabelled), count);
}

}  // namespace

std::vector<int64_t> choose(Rule rule, const Candidates& pool, int64_t count,
                            at::Generator generator) {
  // One shuffle breaks ties, draws the subsamples, and is the random rule.
  const auto order = at::randperm(pool.labels.size(0), std::move(generator), at::kLong);
  const auto open = pool.labels.index_select(0, order) == kUnlabelled;
  auto chosen = order.masked_select(open);
  count = std::min(count, chosen.size(0));
  if (count <= 0) return {};
  if (rule != Rule::random) {
    const auto places = pick(rule, pool, chosen, order.masked_select(~open), count);
    chosen = chosen.index_select(0, at::tensor(places));
  }
  return {chosen.const_data_ptr<int64_t>(), chosen.const_data_ptr<int64_t>() + count};
}

int64_t labelled_after(int64_t round, int64_t rounds, double fraction, int64_t samples) {
  constexpr double kRounding = 1e-9;  // 0.29 * 100 falls just short of 29.
  const auto count = static_cast<int64_t>(fraction * samples * round / rounds + kRounding);
  return std::min(samples, round == 0 ? 0 : std::max<int64_t>(count, 1));
}

}  // namespace australis::select
