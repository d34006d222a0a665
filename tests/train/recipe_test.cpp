#include <thread>

#include "australis/core/context.h"
#include "australis/io/files.h"
#include "australis/train/saved_run.h"
#include "australis/weights/hash.h"
#include "support/support.h"
#include "support/weather.h"
#include "train/loss_weights.h"
#include "train/planning.h"
#include "train/race.h"

namespace australis::train {
namespace {

using ::testing::ElementsAre;
using testing::FailsWith;
using ::testing::HasSubstr;
using testing::times;

const Layout kLayout{.surface = {"2t", "msl"}, .upper_air = {"t"}, .levels = {850}};

TEST(Schedule, WarmsUpThenFallsAlongACosine) {
  const Schedule schedule{.steps = 24, .warmup_steps = 4};
  EXPECT_DOUBLE_EQ(schedule.rate_factor(0), 0.25);
  EXPECT_DOUBLE_EQ(schedule.rate_factor(4), 1);
  EXPECT_DOUBLE_EQ(schedule.rate_factor(14), 0.5);
  EXPECT_DOUBLE_EQ(Schedule().rate_factor(0), 1);
}

TEST(Schedule, AReplanKeepsThePastAndCompletesTheRest) {
  const Schedule first{.steps = 100, .stages = {{1, 0.5}, {2, 0.8}}, .rollout_steps = 4};
  const auto second = first.replanned(20, 60);
  const auto third = second.replanned(40, 120);
  for (int64_t step = 0; step <= 40; ++step) {
    EXPECT_EQ(third.rate_factor(step), (step <= 20 ? first : second).rate_factor(step));
  }
  EXPECT_EQ(second.rollout_steps_at(34), 1);
  EXPECT_EQ(second.rollout_steps_at(35), 2);
  EXPECT_EQ(second.rollout_steps_at(50), 4);
  EXPECT_DOUBLE_EQ(third.position(120), 100);
  EXPECT_EQ(first.replanned(20, 21).rollout_steps_at(20), 4);
}

TEST(Samples, HeldOutBlocksCoverThePeriodAndShareNoStateWithTraining) {
  forecast::Frames frames(testing::simulated(12, 12, 1460, kLayout));
  const Samples samples(frames, Hours(6), {.period = times(0, 1459)});
  const auto& held_out = samples.held_out();
  ASSERT_EQ(held_out.size(), 48);
  EXPECT_GT(held_out.back() - held_out.front(), std::chrono::days(240));
  EXPECT_GT(samples.training().size(), 0.87 * 1451);
  for (const Time held : held_out) {
    for (const Time start : samples.training())
      ASSERT_GT(std::chrono::abs(start - held), 9 * Hours(6));
  }
  const Samples few(frames, Hours(6), {.period = times(0, 60)});
  EXPECT_TRUE(few.held_out().empty());
  EXPECT_EQ(few.validation(), few.training());
  EXPECT_EQ(
      Samples(frames, Hours(6), {.period = times(0, 1459), .hold_out = false}).validation_count(),
      0);
}

TEST(Planning, ValidationTakesUnderATenthOfTheWork) {
  forecast::Frames frames(testing::simulated(12, 12, 2920, kLayout));
  const auto model = testing::adapted_model(model::preset("tiny"));
  for (const int64_t last : {40, 1459}) {
    for (const int64_t steps : {30, 500, 20'000}) {
      const TrainOptions options{
          .period = times(0, last), .validation = times(1460, 2919), .max_steps = steps};
      const Samples samples(frames, Hours(6), options);
      const auto recipe = make_recipe(model, samples, options, steps);
      double training = 0;
      double validation = 0;
      for (int64_t step = 0; step <= steps; ++step) {
        if (step < steps) training += 8 * recipe.schedule.rollout_steps_at(step);
        if (validates_after(step, recipe, samples))
          validation += kForwardShare * 8 * samples.validation(recipe.validation_stride).size();
      }
      EXPECT_GT(validation, 0);
      EXPECT_LT(validation, 0.08 * training) << last << " " << steps;
    }
  }
}

// Runs a race on a made-up loss, and gives the rate for a run of as many steps as a trial.
double race_on(const std::function<double(double)>& loss) {
  Race race{.trial_steps = 50};
  while (const auto rate = next_rate(race, 5e-4)) race.trials.push_back({*rate, loss(*rate)});
  EXPECT_DOUBLE_EQ(winning_rate(race, 5000), winning_rate(race, 50) / 10);
  return winning_rate(race, 50);
}

TEST(Race, FindsTheBestRateAboveOrBelowItsFirst) {
  for (const double best : {2e-4, 4e-3, 7e-2})
    EXPECT_EQ(race_on([&](double rate) { return std::pow(std::log(rate / best), 2); }), best);
  EXPECT_LT(race_on([](double rate) { return rate > 1e-3 ? kNotFinite : -rate; }), 6e-4);
}

TEST(Optimiser, GivesWholeWeightsTheirOwnRateButNotNewOnes) {
  auto model = testing::adapted_model(model::preset("tiny"), {.trained = {"decoder.*_heads.*"}});
  model::add_surface_variable(model, "tp", {});
  const Optimiser optimiser(*model.adapter, at::kCPU, 0, 0);
  optimiser.buffers().gradients.fill_(1);
  optimiser.update(at::tensor({0.5F, 1.0F, 1.0F, 0.125F}));
  const auto after = optimiser.snapshot().named_tensors();
  for (const auto& [name, before] : model.adapter->named_tensors()) {
    const bool whole = !name.contains("lora") && !name.contains(".tp");
    EXPECT_TRUE(at::allclose(before - after.at(name), at::full({}, whole ? 0.125 : 0.5), 1e-4))
        << name;
  }
}

TEST(LossWeights, MakeEachVariablesDailyChangeCountAlike) {
  const auto weather = testing::simulated(24, 24, 400, kLayout);
  auto values = weather->read(weather->times());
  values.select(1, 0).sub_(280).div_(5).add_(280);  // A tropical sea.
  forecast::Frames frames(
      data::in_memory({weather->grid(), kLayout, weather->times(), values, weather->statics()}));
  const auto model = testing::adapted_model(model::preset("tiny"));
  const auto weights =
      balanced_weights(model, frames, {frames, Hours(6), {.period = times(0, 399)}});
  const auto states = model::Normaliser(kLayout.channels(), at::kCPU).normalise(values);
  const auto change = (states.slice(0, 4) - states.slice(0, 0, -4)).abs().mean({0, 2, 3});
  const auto losses = channel_weights(kLayout, weights) * change;
  EXPECT_LT((losses.max() / losses.min()).item<double>(), 1.25);
  EXPECT_NEAR((losses.sum() / (channel_weights(kLayout, {}) * change).sum()).item<double>(), 1,
              0.1);
  EXPECT_TRUE(
      balanced_weights(model, frames, {frames, Hours(6), {.period = times(0, 50)}}).empty());
}

TEST(ValidationErrors, NameAVariableThatIsWorseBehindAGain) {
  const auto base = at::ones({2, 5}, at::kDouble);
  const auto tuned =
      at::tensor({0.5, 0.6, 1.01, 1.2, 0.7, 0.5, 0.6, 0.7, 1.6, 0.3}, at::kDouble).view({2, 5});
  const ValidationErrors errors{
      {{"2t"}, {"t", "q"}, {}, {100, 850}}, Hours(6), tuned, base, 2 * base};
  EXPECT_THAT(errors.setbacks(),
              ElementsAre(::testing::AllOf(::testing::StartsWith("q ends worse"),
                                           HasSubstr("60.0% for q at 100 hPa at 12 h"))));
  EXPECT_THAT(errors.table(), ::testing::ContainsRegex("q, base +95 +95\nq, persistence +48 +48"));
  EXPECT_THAT(errors.csv(), HasSubstr("q,100,12,1.6,1,2\n"));
}

/// Simulated weather that tells a listener of each read.
class Watched : public data::Dataset {
 public:
  const Grid& grid() const override { return weather_->grid(); }
  Window region() const override { return weather_->region(); }
  const Layout& layout() const override { return weather_->layout(); }
  const std::vector<Time>& times() const override { return weather_->times(); }
  at::Tensor statics() const override { return weather_->statics(); }
  at::Tensor read(std::span<const Time> wanted) const override {
    if (listener) listener();
    return values_.index_select(0, places(wanted));
  }

  std::function<void()> listener;

 private:
  static at::Tensor places(std::span<const Time> wanted) {
    std::vector<int64_t> all;
    for (const Time time : wanted) all.push_back((time - testing::kFirstTime) / Hours(6));
    return at::tensor(all);
  }

  std::shared_ptr<data::Dataset> weather_ = testing::simulated(12, 12, 200, kLayout);
  at::Tensor values_ = weather_->read(weather_->times());
};

class AutomaticRun : public ::testing::Test {
 protected:
  TrainResult run(const std::string& name) {
    model_.adapter = model::new_adapter(model_, {.targets = {"all-linear"}}, 0);
    options_.output_dir = folder_ / name;
    return train(model_, std::make_shared<forecast::Frames>(weather_, 0), {}, options_);
  }
  std::string weights() const { return weights::fingerprint(model_.adapter->named_tensors()); }

  testing::TemporaryFolder folder_;
  std::shared_ptr<Watched> weather_ = std::make_shared<Watched>();
  model::Model model_ = model::random_model(model::preset("tiny"), 0);
  TrainOptions options_{
      .period = times(0, 199), .rollout_steps = 4, .batch_size = 2, .max_steps = 170};
};

TEST_F(AutomaticRun, ResumesFromWithinTheRaceToTheSameBits) {
  const auto whole = run("whole");
  const auto expected = weights();
  ASSERT_GE(whole.race.size(), 3);
  EXPECT_LT(*whole.best_validation_loss, 0.8 * *whole.initial_validation_loss);
  EXPECT_EQ(whole.recipe.schedule.stages, (std::vector<RolloutStage>{{1, 0.5}, {2, 0.7}}));

  options_.resume = true;
  Cancellation cancellation = nullptr;
  const Context context({.cancellation = &cancellation});
  std::atomic<int> reads = 0;
  options_.before_writing = [&] {
    weather_->listener = [&] {
      if (const int count = ++reads; count == 15 || count == 150) cancellation = "a test";
    };
  };
  for (const auto* moment : {"during the race", "after step"}) {
    EXPECT_THAT([&] { run("broken"); }, FailsWith(moment));
    weather_->listener = {};
    cancellation = nullptr;
  }
  EXPECT_EQ(run("broken").race.size(), whole.race.size());
  EXPECT_EQ(weights(), expected);
}

TEST_F(AutomaticRun, KeepsTheStartingWeightsIfNothingBeatsThem) {
  options_.max_steps = 2;
  options_.learning_rate = 0.3;
  for (const int64_t last : {199, 20}) {  // With starts to hold out, and without.
    options_.period = times(0, last);
    const auto result = run("run");
    EXPECT_TRUE(result.kept_starting_weights);
    EXPECT_EQ(result.held_out, last == 199);
    for (const auto& [name, layer] : model::load_adapter(folder_ / "run/adapter").layers)
      EXPECT_EQ(layer.b.count_nonzero().item<int64_t>(), 0) << name;
  }
}

// It asserts no speed: only that the run reacts to its own clock, and that its recipe repeats it.
TEST_F(AutomaticRun, IsCutAgainWhenTheMachineSlowsAndItsRecipeRepeatsIt) {
  options_.max_steps = 1'000'000;
  options_.hours = 4.0 / 3600;
  options_.learning_rate = 1e-3;
  options_.on_recipe = [&](const Recipe&) {
    if (!weather_->listener)
      weather_->listener = [] { std::this_thread::sleep_for(std::chrono::milliseconds(150)); };
    return options_.settings;
  };
  const auto capped = run("capped");
  const auto& schedule = capped.recipe.schedule;
  ASSERT_FALSE(schedule.replans.empty());
  EXPECT_LT(capped.steps, schedule.first_plan());
  EXPECT_TRUE(io::read_text(folder_ / "capped/metrics.csv").ends_with(",4\n"));
  const auto expected = weights();

  weather_->listener = {};
  options_.on_recipe = {};
  options_.hours.reset();
  options_.max_steps = schedule.steps;
  options_.replans = schedule.replans;
  // As in the run's record. On a slow machine, so few steps are left that they would get no stages.
  options_.rollout_schedule = schedule.stages;
  EXPECT_EQ(run("again").final_loss, capped.final_loss);
  EXPECT_EQ(weights(), expected);
}

}  // namespace
}  // namespace australis::train
