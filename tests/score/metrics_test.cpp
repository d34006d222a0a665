#include <cmath>
#include <numbers>

#include "score/intervals.h"
#include "support/scoring.h"

namespace australis::score {
namespace {

using namespace australis::testing;

TEST(Metrics, FollowTheirDefinitionsOverTheRegionAlone) {
  auto weather = random_weather(60);
  weather.region = Window{1, 1, 4, 3};
  const auto scores =
      score_of(weather, {persistence()},
               {.period = times(20, 56), .steps = 3, .climatology = times(0, 19), .batch_size = 5});
  ASSERT_EQ(scores.starts.size(), 37);

  const auto values = weather.region->of(weather.values).to(at::kDouble);
  const auto weights = at::tensor({70., 60., 50., 40.}).deg2rad().cos().view({4, 1});
  const auto area = [&](const at::Tensor& x) {
    return (x * weights).mean({-2, -1}, true) / weights.mean();
  };
  const auto mean = [&](const at::Tensor& x, int64_t channel) {
    return area(x.select(1, channel)).mean().item<double>();
  };
  const auto forecast = values.slice(0, 20, 57);
  const auto truth = values.slice(0, 23, 60);
  const auto climate =
      values.slice(0, 0, 20).unflatten(0, {5, 4}).mean(0).repeat({15, 1, 1, 1}).slice(0, 23, 60);
  const auto error = forecast - truth;
  const auto ours = forecast - climate;
  const auto theirs = truth - climate;
  const auto spread = [&](const at::Tensor& x) {
    return std::sqrt(mean((x - area(x)).square(), 7));
  };

  const auto expect = [&](const Measure& measure, double expected) {
    EXPECT_NEAR(value(scores, 0, measure, 2), expected, 1e-6) << measure.metric;
  };
  const Channel t{"t", 500};
  expect({t, "rmse"}, std::sqrt(mean(error.square(), 7)));
  expect({t, "mae"}, mean(error.abs(), 7));
  expect({t, "bias"}, mean(error, 7));
  expect({t, "acc"},
         mean(ours * theirs, 7) / std::sqrt(mean(ours.square(), 7) * mean(theirs.square(), 7)));
  expect({t, "activity"}, spread(ours) / spread(theirs));
  expect({{"10u"}, "vector_rmse"}, std::sqrt(mean(error.square(), 1) + mean(error.square(), 2)));
  expect({{"u", 500}, "vector_rmse"}, std::sqrt(mean(error.square(), 5) + mean(error.square(), 6)));

  EXPECT_EQ(scores.maps, (std::vector<Channel>{{"2t"}, {"z", 500}}));
  EXPECT_TRUE(scores.models[0].error_maps[1].allclose(error.select(1, 4).square().mean(0).sqrt()));
  EXPECT_TRUE(scores.models[0].example[1].equal(forecast[0][4]));
  EXPECT_TRUE(scores.example_analysis[1].equal(truth[0][4]));
}

TEST(Metrics, CountRainOverEachThreshold) {
  auto weather = random_weather(3, {.surface = {"2t", "tp"}, .levels = {500}});
  // Of the five columns: one hit, two false alarms, one miss and one dry in both.
  weather.values[1][1].copy_(at::tensor({3, 3, 1, 0, 0}) * 1e-3);
  weather.values[2][1].copy_(at::tensor({3, 0, 0, 3, 0}) * 1e-3);
  const auto scores = score_of(weather, {persistence()},
                               {.period = times(1, 1), .steps = 1, .rain_thresholds = {0.5, 50}});
  const auto rain = [&](const char* metric) { return value(scores, 0, {{"tp"}, metric}); };
  EXPECT_NEAR(rain("csi_0.5mm"), 1. / 4, 1e-6);
  EXPECT_NEAR(rain("pod_0.5mm"), 1. / 2, 1e-6);
  EXPECT_NEAR(rain("far_0.5mm"), 2. / 3, 1e-6);
  EXPECT_NEAR(rain("frequency_bias_0.5mm"), 3. / 2, 1e-6);
  EXPECT_NEAR(rain("ets_0.5mm"), (1 - 1.2) / (4 - 1.2), 1e-6);
  EXPECT_FALSE(scores.models[0].defined[0][*scores.find({{"tp"}, "ets_50mm"})].item<bool>());
}

TEST(Baselines, KnowTheDailyAndAnnualCycles) {
  auto weather = random_weather(1600, {.surface = {"2t"}, .upper_air = {}, .levels = {}});
  const auto days = at::arange(1600, at::kDouble).view({-1, 1, 1, 1}) / 4;
  const auto daily = (days * 2 * std::numbers::pi).cos();
  weather.values = (5 * daily).expand({-1, 1, 6, 5}).to(at::kFloat).contiguous();
  const ScoreOptions options{
      .period = times(1500, 1520), .steps = 6, .climatology = times(0, 1463)};
  const Measure rmse{{"2t"}, "rmse"};
  auto scores = score_of(weather, {same_hour_yesterday(), persistence()}, options);
  for (int64_t lead = 0; lead < 6; ++lead) EXPECT_LT(value(scores, 0, rmse, lead), 1e-5);
  EXPECT_GT(value(scores, 1, rmse), 4);

  weather.values += (10 + 2 * daily) * (days * 2 * std::numbers::pi / 365.2425 + 1).sin();
  weather.values[7].fill_(NAN);
  scores = score_of(weather, {climatology()}, options);
  EXPECT_LT(value(scores, 0, rmse), 1e-3);
  EXPECT_EQ(scores.models[0].training_starts, 0);
}

TEST(Baselines, YesterdayNeverLooksPastTheStart) {
  auto weather = random_weather(12);
  weather.values.copy_(at::arange(12).view({-1, 1, 1, 1}));
  const auto scores =
      score_of(weather, {same_hour_yesterday()}, {.period = times(0, 11), .steps = 5});
  EXPECT_EQ(scores.starts.front(), weather.times[3]);
  EXPECT_NEAR(value(scores, 0, {{"2t"}, "bias"}, 3), -4, 1e-6);
  EXPECT_NEAR(value(scores, 0, {{"2t"}, "bias"}, 4), -8, 1e-6);
}

// Float64 (count, series), with unit variance.
at::Tensor autocorrelated(int64_t count, int64_t series, double correlation) {
  auto values = at::randn({count, series}, at::kDouble);
  for (int64_t i = 1; i < count; ++i) {
    values[i].mul_(std::sqrt(1 - correlation * correlation)).add_(values[i - 1], correlation);
  }
  return values;
}

TEST(Intervals, CoverTheMeanOfAYear) {
  at::manual_seed(0);
  const auto weights = series_weights(cosine_terms(1460, Hours(6 * 1459)), 1460, 0, 1460);
  for (const double correlation : {0.0, 0.5, 0.8, 0.9, 0.95}) {
    const auto sums = weights.mm(autocorrelated(1460, 4000, correlation));
    const auto coverage =
        (sums[0].abs() <= margin(sums.slice(0, 1))).to(at::kDouble).mean().item<double>();
    std::cout << "Correlation " << correlation << ": coverage " << coverage << '\n';
    EXPECT_NEAR(coverage, 0.95, 0.02);
  }
}

// Through the whole scorer: each channel and lead is a year of two models' errors, which share
// most of their weather, and whose RMSEs truly differ by 0.1.
TEST(Intervals, CoverADifferenceInRmse) {
  constexpr int64_t kStarts = 1460;
  constexpr int64_t kSteps = 30;
  auto weather = random_weather(kStarts + kSteps + 1, {});
  weather.values.zero_();
  weather.region = Window{0, 0, 1, 1};
  const auto shared = autocorrelated(kStarts, kSteps * 69, 0.9);
  const auto source = [&](const std::string& name, double size) {
    const auto own = autocorrelated(kStarts, kSteps * 69, 0.9);
    const auto errors =
        (size * (0.8 * shared + 0.6 * own)).to(at::kFloat).view({kStarts, kSteps, 69, 1, 1});
    return std::make_shared<RuleSource>(
        SourceFacts{.name = name}, [errors](const Batch& batch, Hours lead) {
          const auto first = (batch.starts[0] - kFirstTime) / Hours(6) - 1;
          return errors.narrow(0, first, std::ssize(batch.starts)).select(1, lead / Hours(6) - 1);
        });
  };
  const std::vector regions{
      score_of(weather, {source("a", 1.1), source("b", 1)},
               {.period = times(1, kStarts), .steps = kSteps, .batch_size = 500})};
  const auto pair = comparisons(regions).at(0);
  const auto covered = ((pair.difference - 0.1).abs() <= pair.margin).slice(1, 0, 69);
  const auto coverage = covered.to(at::kDouble).mean().item<double>();
  std::cout << "Difference in RMSE: coverage " << coverage << '\n';
  EXPECT_NEAR(coverage, 0.95, 0.02);
}

TEST(Intervals, NeedEnoughStartsAndTheSameOnes) {
  const auto weather = random_weather(20);
  const auto region = [&](int64_t last) {
    return score_of(weather, {persistence(), offset_source({.name = "b"}, 1)},
                    {.period = times(1, last), .steps = 1});
  };
  const std::vector regions{region(8), region(7), region(8)};
  std::vector<bool> has_interval;
  for (const auto& pair : comparisons(regions))
    has_interval.push_back(pair.margin.isfinite().any().item<bool>());
  EXPECT_EQ(has_interval, (std::vector{true, false, true, false, true}));
}

}  // namespace
}  // namespace australis::score
