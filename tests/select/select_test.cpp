#include "australis/select/select.h"

#include <ATen/ATen.h>

#include <set>

#include "australis/core/random.h"
#include "select/geometry.h"
#include "support/support.h"

namespace australis::select {
namespace {

using at::Tensor;
using ::testing::ElementsAre;
using testing::FailsWith;
using ::testing::UnorderedElementsAre;

Tensor noise(int64_t rows, int64_t columns, uint64_t seed = 0) {
  return at::randn({rows, columns}, keyed_generator(seed, "test"));
}

Tensor unlabelled(int64_t count) { return at::full({count}, kUnlabelled, at::kLong); }

Candidates random_pool(int64_t count) {
  return {unlabelled(count), noise(count, 16), noise(count, 3, 1).softmax(1)};
}

std::vector<int64_t> picks(Rule rule, const Candidates& pool, int64_t count, uint64_t seed = 0) {
  return choose(rule, pool, count, keyed_generator(seed, "test picks"));
}

Tensor exact_density(const Tensor& points) {
  const auto kernel = (-at::cdist(points, points).square() / 2).exp();
  return (kernel.sum(1) - 1) / (points.size(0) - 1);
}

TEST(Select, EachMeasureOfUncertaintyHasItsOwnFavourite) {
  const auto probabilities =
      at::tensor({0.5F, 0.5F, 0.F, 0.F, 0.4F, 0.35F, 0.25F, 0.F, 0.46F, 0.18F, 0.18F, 0.18F});
  const Candidates pool{unlabelled(3), at::eye(3), probabilities.view({3, 4})};
  EXPECT_THAT(picks(Rule::margin, pool, 3), ElementsAre(0, 1, 2));
  EXPECT_THAT(picks(Rule::least_confidence, pool, 3), ElementsAre(1, 2, 0));
  EXPECT_THAT(picks(Rule::entropy, pool, 3), ElementsAre(2, 1, 0));
}

TEST(Select, EntropyDensityTakesTheLargestProduct) {
  const auto pool = random_pool(300);
  const auto entropy = -(pool.probabilities * pool.probabilities.log()).sum(1);
  const auto best = std::get<1>((entropy * exact_density(standardised(pool.embeddings))).topk(10));
  EXPECT_TRUE(at::tensor(picks(Rule::entropy_density, pool, 10)).equal(best));
}

TEST(Select, DensityPassesOverAnUncertainOutlier) {
  Candidates pool{.labels = unlabelled(50), .embeddings = noise(50, 4), .spread = at::ones({50})};
  pool.embeddings[7] += 20;
  pool.spread[7] = 2;
  EXPECT_THAT(picks(Rule::entropy, pool, 1), ElementsAre(7));
  EXPECT_NE(picks(Rule::entropy_density, pool, 1)[0], 7);
}

TEST(Select, SampledDensityIsCloseToTheExactOne) {
  const auto points = standardised(noise(2 * kDensitySample, 8));
  EXPECT_TRUE(density(points).allclose(exact_density(points), 0.03));
}

TEST(Select, APoolTooLargeForAPairwiseMatrixWorks) {
  EXPECT_EQ(picks(Rule::entropy_density, random_pool(200'000), 100).size(), 100);
}

TEST(Select, QuireAgreesWithItsDefinition) {
  constexpr int64_t kKnown = 6;
  constexpr int64_t kAll = 14;
  const auto points = standardised(noise(kAll, 3));
  const auto labels = at::tensor({1.F, -1.F, -1.F, 1.F, 1.F, -1.F});
  const auto inverse = (similarity(points, points) + at::eye(kAll)).to(at::kDouble).inverse();
  std::vector<double> expected;
  for (int64_t s = kKnown; s < kAll; ++s) {
    const auto free = (at::arange(kAll) >= kKnown) & (at::arange(kAll) != s);
    const auto rows = inverse.index({free});
    double worst = 0;
    for (const double label : {-1., 1.}) {
      auto y = at::cat({labels, at::zeros({kAll - kKnown})}).to(at::kDouble);
      y[s] = label;
      y.index_put_({free}, -rows.t().index({free}).inverse().mv(rows.mv(y)));
      worst = std::max(worst, y.dot(inverse.mv(y)).item<double>());
    }
    expected.push_back(worst);
  }
  // Two classes, each against the other, count every term twice.
  const auto cost = quire_cost(points.slice(0, kKnown), points.slice(0, 0, kKnown),
                               at::stack({labels, -labels}, 1)) /
                    2;
  const auto shared = at::tensor(expected) - cost;
  EXPECT_GT(cost.std().item<double>(), 0.01);
  EXPECT_LT(shared.std().item<double>(), 1e-5);
}

TEST(Select, CoreSetCoversTheClustersThatHaveNoLabel) {
  Candidates pool{unlabelled(40), at::eye(4).repeat_interleave(10, 0) + 0.01 * noise(40, 4)};
  pool.labels[12] = 0;
  auto clusters = picks(Rule::core_set, pool, 3);
  for (auto& pick : clusters) pick /= 10;
  EXPECT_THAT(clusters, UnorderedElementsAre(0, 2, 3));
}

TEST(Select, QuireLeavesTheLabelledClusterInARegression) {
  Candidates pool{unlabelled(20), at::eye(2).repeat_interleave(10, 0) + 0.01 * noise(20, 2)};
  pool.labels[3] = 0;
  EXPECT_GE(picks(Rule::quire, pool, 1)[0], 10);
}

TEST(Select, NeighboursInTimeComeLast) {
  Candidates pool{
      .labels = unlabelled(9), .embeddings = at::eye(9), .spread = at::arange(9.0F), .spacing = 3};
  pool.labels[0] = 0;
  EXPECT_THAT(picks(Rule::entropy, pool, 4), ElementsAre(8, 5, 7, 6));
}

class EveryRule : public ::testing::TestWithParam<std::pair<std::string, Rule>> {};

TEST_P(EveryRule, TakesEachUnlabelledSampleOnceAndNoOther) {
  auto pool = random_pool(600);
  pool.labels.slice(0, 0, 100).copy_(at::arange(100) % 3);
  const auto all = picks(GetParam().second, pool, 1000);
  const std::set<int64_t> distinct(all.begin(), all.end());
  EXPECT_EQ(all.size(), 500);
  EXPECT_EQ(distinct.size(), 500);
  EXPECT_EQ(*distinct.begin(), 100);
  EXPECT_EQ(picks(GetParam().second, pool, 1000), all);
}

TEST_P(EveryRule, CopesWithIdenticalSamples) {
  const Candidates pool{unlabelled(9), at::ones({9, 2}), at::full({9, 2}, 0.5)};
  const auto all = picks(GetParam().second, pool, 5);
  EXPECT_EQ(std::set<int64_t>(all.begin(), all.end()).size(), 5);
}

TEST_P(EveryRule, AvoidsNearDuplicatesUnlessItIsRandom) {
  const auto originals = random_pool(300);
  const Candidates pool{unlabelled(1500),
                        originals.embeddings.repeat({5, 1}) + 1e-3 * noise(1500, 16, 2),
                        originals.probabilities.repeat({5, 1})};
  std::set<int64_t> distinct;
  for (const auto pick : picks(GetParam().second, pool, 200)) distinct.insert(pick % 300);
  EXPECT_EQ(distinct.size() == 200, GetParam().second != Rule::random);
}

INSTANTIATE_TEST_SUITE_P(Select, EveryRule, ::testing::ValuesIn(named_rules()));

TEST(Select, RefusesADivergedModel) {
  auto pool = random_pool(5);
  pool.probabilities[2] = NAN;
  EXPECT_THAT([&] { picks(Rule::entropy, pool, 1); }, FailsWith("probabilities", "finite"));
}

TEST(Select, RoundsShareTheBudgetWithoutExceedingIt) {
  EXPECT_EQ(labelled_after(0, 4, 0.2, 103), 0);
  EXPECT_EQ(labelled_after(1, 4, 0.2, 103), 5);
  EXPECT_EQ(labelled_after(4, 4, 0.2, 103), 20);
  EXPECT_EQ(labelled_after(1, 1, 0.29, 100), 29);
  EXPECT_EQ(labelled_after(1, 4, 0.01, 10), 1);
}

}  // namespace
}  // namespace australis::select
