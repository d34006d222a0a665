#include "support/scoring.h"

namespace australis::score {
namespace {

using testing::score_of;
using testing::times;
using testing::value;

// Members that are drawn as the random weather is, but for a factor.
std::shared_ptr<Source> random_members(std::string name, int64_t members, double factor) {
  return std::make_shared<testing::RuleSource>(
      SourceFacts{.name = std::move(name), .members = members}, [=](const Batch& batch, Hours) {
        return factor *
               at::randn({std::ssize(batch.starts), members, batch.analyses.size(1), 6, 5});
      });
}

TEST(EnsembleScores, AreThoseOfTheoryWhateverTheNumberOfMembers) {
  const auto scores = score_of(testing::random_weather(602, {{"2t"}, {"t"}, {}, {500}}),
                               {random_members("two", 2, 1), random_members("many", 70, 1),
                                random_members("narrow", 8, 0.5), persistence()},
                               {.period = times(1, 600), .steps = 1});
  for (const size_t sound : {0, 1}) {
    EXPECT_NEAR(value(scores, sound, {{"2t"}, "crps"}), 1 / std::sqrt(M_PI), 0.02);
    EXPECT_NEAR(value(scores, sound, {{"2t"}, "spread_skill"}), 1, 0.03);
    const auto ranks = scores.models[sound].ranks;
    EXPECT_LT((ranks - 1.0 / static_cast<double>(ranks.size(-1))).abs().max().item<double>(),
              0.015);
  }
  EXPECT_NEAR(value(scores, 2, {{"2t"}, "spread_skill"}), 0.5 * std::sqrt(1.125 / (1 + 0.25 / 8)),
              0.02);
  EXPECT_GT(scores.models[2].ranks[0][0][0].item<double>(), 0.2);
  EXPECT_NEAR(value(scores, 3, {{"2t"}, "crps"}), value(scores, 3, {{"2t"}, "mae"}), 1e-6);
  EXPECT_TRUE(std::isnan(value(scores, 3, {{"2t"}, "spread_skill"})));
  EXPECT_THAT(verdict(scores), ::testing::HasSubstr("CRPS"));
}

TEST(EnsembleBaselines, DrawOnlyOnThePastAtTheSameHour) {
  auto contents = testing::random_weather(1200, {{"2t"}, {"t"}, {}, {500}});
  // A daily cycle, and a climate that is warmer in the scored dates.
  contents.values += 10 * (at::arange(1200) % 4).view({-1, 1, 1, 1});
  contents.values.select(1, 1).slice(0, 600).add_(100);
  const Past past{std::make_shared<forecast::Frames>(data::in_memory(contents)), times(0, 599)};
  const auto biased = std::make_shared<testing::RuleSource>(
      SourceFacts{.name = "biased"},
      [](const Batch& batch, Hours) { return batch.after(batch.analyses, Hours(0)) + 7; });
  const auto scores =
      score_of(contents, {climatological_ensemble(past), dressed("dressed", biased, past)},
               {.period = times(700, 1190), .steps = 2});
  EXPECT_NEAR(value(scores, 0, {{"2t"}, "crps"}), 1 / std::sqrt(M_PI), 0.04);
  EXPECT_NEAR(value(scores, 0, {{"t", 500}, "bias"}), -100, 0.2);
  // Persistence's error is the difference of two such numbers, once its bias is gone.
  EXPECT_NEAR(value(scores, 1, {{"2t"}, "crps"}, 1), std::sqrt(2 / M_PI), 0.05);
  EXPECT_NEAR(value(scores, 1, {{"t", 500}, "spread_skill"}, 1), 1, 0.06);
}

}  // namespace
}  // namespace australis::score
