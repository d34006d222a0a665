#include "australis/forecast/forecast.h"

#include "australis/data/forecast_file.h"
#include "australis/forecast/check.h"
#include "australis/forecast/starts.h"
#include "australis/model/normaliser.h"
#include "support/support.h"
#include "support/tensors.h"
#include "support/weather.h"

namespace australis::forecast {
namespace {

using testing::FailsWith;
using testing::times;

/// The simulated atmosphere, less one time and with one value missing at another.
class Damaged : public data::Dataset {
 public:
  Damaged(Time gap, Time spoiled) : spoiled_(spoiled) { std::erase(times_, gap); }

  const Grid& grid() const override { return whole_->grid(); }
  Window region() const override { return whole_->region(); }
  const Layout& layout() const override { return whole_->layout(); }
  const std::vector<Time>& times() const override { return times_; }
  at::Tensor statics() const override { return whole_->statics(); }
  at::Tensor read(std::span<const Time> wanted) const override {
    auto states = whole_->read(wanted);
    for (int64_t i = 0; i < std::ssize(wanted); ++i) {
      if (wanted[i] == spoiled_) states[i][11][3][4] = NAN;
    }
    return states;
  }

 private:
  std::shared_ptr<data::Dataset> whole_ = testing::simulated(12, 12, 16);
  std::vector<Time> times_ = whole_->times();
  Time spoiled_;
};

Time at_index(int64_t index) { return times(index, index).first; }

TEST(Frames, SkipsStartsThatTouchAGapAMissingValueOrThePeriodsEdge) {
  Frames frames(std::make_shared<Damaged>(at_index(4), at_index(10)), 1);
  EXPECT_EQ(usable_starts(frames, times(1, 14), {.steps_after = 1, .within_period = true}),
            (std::vector{at_index(2), at_index(6), at_index(7), at_index(8), at_index(12),
                         at_index(13)}));
  EXPECT_EQ(usable_starts(frames, times(1, 1), {}), std::vector{at_index(1)});
  EXPECT_THAT([&] { usable_starts(frames, times(10, 11), {}); },
              FailsWith("All 2 starts", "t at 850 hPa", "2020-01-03T12"));
  EXPECT_THAT([&] { usable_starts(frames, times(40, 41), {}); },
              FailsWith("no usable start", "2020-01-04T18"));
  EXPECT_THAT([&] { frames.sequences(std::vector{at_index(10)}, Hours(6), 0, 1, at::kCPU); },
              FailsWith("missing values"));
}

TEST(Check, SaysWhereAForecastLeavesTheBounds) {
  const auto dataset = testing::simulated(12, 12, 2);
  const auto states = dataset->read(dataset->times());
  const auto find = [&] {
    return find_unphysical(states, dataset->layout(), dataset->grid(), dataset->times(), Hours(12));
  };
  EXPECT_EQ(find(), std::nullopt);
  for (const float wrong : {400.0F, NAN}) {
    states[1][0][4][8] = wrong;
    EXPECT_THAT(find().value_or(""),
                ::testing::ContainsRegex(
                    "2020-01-01T06.* 2t after 12 hours, at latitude -23, longitude 17"));
  }
}

TEST(WriteForecasts, WritesAFileAStartAndPutsAsideAnyThatDiverged) {
  const testing::TemporaryFolder folder;
  auto model = testing::adapted_model(model::preset("tiny"));
  const auto frames = std::make_shared<Frames>(testing::simulated(12, 16, 6));
  ForecastOptions options{.period = times(1, 5),
                          .steps = 2,
                          .check = false,
                          .batch_size = 2,
                          .folder = folder / "good"};
  Forecaster good(model, frames, ops::choose_compute());
  const auto paths = write_forecasts(good, options);
  ASSERT_EQ(paths.size(), 5);
  EXPECT_EQ(paths[4].filename(), "2020-01-02T06.nc");
  EXPECT_EQ(formats::read_attributes(paths[4]).at("model"), "Aurora tiny, fine-tuned");

  model.parameters.at("decoder.surf_heads.2t.bias").fill_(50);
  Forecaster wild(model, frames, ops::choose_compute());
  options.check = true;
  options.folder = folder / "wild";
  EXPECT_THAT([&] { write_forecasts(wild, options); }, FailsWith("diverged", "forecast.check"));
  EXPECT_FALSE(std::filesystem::exists(options.folder / "2020-01-01T06.nc"));
  EXPECT_TRUE(std::filesystem::exists(folder / "diverged-wild/2020-01-01T06.nc"));
}

// Normalised (steps, starts, channels, rows, columns).
at::Tensor forecast(const model::Model& model, const std::shared_ptr<Frames>& frames,
                    const ops::Compute& compute, const std::vector<Time>& starts) {
  std::vector<at::Tensor> states;
  Forecaster(model, frames, compute).run(starts, 3, [&](int64_t, const at::Tensor& state) {
    states.push_back(state);
  });
  return model::Normaliser(frames->dataset().layout().channels(), at::kCPU)
      .normalise(at::stack(states).cpu());
}

TEST(Forecaster, GivesTheSameWhateverTheBatchOrWhereTheAdapterIs) {
  const auto model = testing::adapted_model(model::preset("tiny"), {.targets = {"all-linear"}});
  const auto frames = std::make_shared<Frames>(testing::simulated(20, 28, 4));
  const auto compute = ops::choose_compute("auto", "fp32");
  const auto both = forecast(model, frames, compute, {at_index(1), at_index(3)});
  const auto second = forecast(model, frames, compute, {at_index(3)});
  EXPECT_LT(testing::relative_error(second, both.narrow(1, 1, 1)), 1e-5);
  const model::Model merged{model.preset, model::merged_parameters(model)};
  EXPECT_LT(testing::relative_error(forecast(merged, frames, compute, {at_index(3)}), second),
            1e-5);
  const model::Model base{model.preset, model.parameters};
  EXPECT_GT(testing::relative_error(forecast(base, frames, compute, {at_index(3)}), second), 1e-3);
}

// On the CPU, the parity tests hold the full-size model to Python Aurora itself.
TEST(Forecaster, OnAGpuAgreesWithTheCpuAtFullSize) {
  if (ops::choose_compute().device.is_cpu()) GTEST_SKIP() << "There is no GPU.";
  const auto model = testing::adapted_model(model::preset("small"));
  const auto frames = std::make_shared<Frames>(testing::simulated(64, 80, 4, {}));
  const std::vector starts{at_index(1), at_index(3)};
  const auto expected = forecast(model, frames, {}, starts);
  for (const auto& compute : testing::computes({"fp32", "bf16", "fp16"})) {
    const auto error = forecast(model, frames, compute, starts) - expected;
    const auto typical = error.square().mean().sqrt().item<double>();
    const auto largest = error.abs().max().item<double>();
    fmt::print("{}: RMS error {:.2e}, largest {:.2e}\n", to_string(compute), typical, largest);
    EXPECT_LT(largest, compute.backbone == ops::Format::fp32 ? 1e-4 : 1e-2);
    EXPECT_LT(typical, 1.8e-3);
  }
}

}  // namespace
}  // namespace australis::forecast
