#include "australis/forecast/climate.h"

#include "support/support.h"
#include "support/weather.h"

namespace australis::forecast {
namespace {

using at::Tensor;
using ::testing::HasSubstr;
using testing::kFirstTime;

/// Fifty days over a box of 40 by 40 cells, by default tropical, whose weather varies little.
class Region : public ::testing::Test {
 protected:
  Region() {
    at::manual_seed(0);
    for (int64_t i = 0; i < 200; ++i) weather_.times.push_back(kFirstTime + i * Hours(6));
    const auto usual = at::tensor({298.0F, -2.0F, 1.0F, 101200.0F, 291.0F}).view({1, 5, 1, 1});
    const auto swing = at::tensor({0.5F, 1.5F, 1.5F, 150.0F, 0.5F}).view({1, 5, 1, 1});
    weather_.values =
        usual + swing * (at::randn({200, 5, 1, 1}) + 0.1 * at::randn({200, 5, 40, 40}));
    state_ = weather_.values.slice(0, 8, 9).clone();
  }

  std::string fault() const {
    return Climate(std::make_shared<Frames>(data::in_memory(weather_)))
        .find_departure(state_, weather_.layout, std::vector{kFirstTime}, Hours(48))
        .value_or("");
  }

  data::Contents weather_{.grid = Grid::regular({0, -9.75, 30, 39.75}, 0.25),
                          .layout = {.upper_air = {"t"}, .statics = {}, .levels = {850}},
                          .statics = at::zeros({0, 40, 40})};
  Tensor state_;
};

TEST_F(Region, ADriftIsJudgedByHowMuchItsOwnWeatherChanges) {
  EXPECT_EQ(fault(), "");
  state_[0][0] -= 9;
  EXPECT_THAT(fault(), HasSubstr("drifted in 2t"));
  weather_.values.slice(0, 1).select(1, 0).add_(3 * at::randn({199, 1, 1}));  // Now a steppe.
  EXPECT_EQ(fault(), "");
}

TEST_F(Region, TwoAnalysesAloneStillCatchAFrozenCountry) {
  weather_.times.resize(2);
  weather_.values = weather_.values.slice(0, 0, 2);
  state_[0][0] -= 9;
  EXPECT_EQ(fault(), "");
  state_[0][0].fill_(273);
  EXPECT_THAT(fault(), HasSubstr("drifted in 2t"));
}

TEST_F(Region, RoughnessIsAFaultOnAPlainButNotAmongMountains) {
  const auto peaks = 3 * at::randn({40, 40});
  state_[0][0] += peaks;
  EXPECT_THAT(fault(), HasSubstr("rings in 2t"));
  weather_.values.select(1, 0).add_(peaks);
  EXPECT_EQ(fault(), "");
}

TEST_F(Region, ARingingEdgeIsCaught) {
  // Waves of 8 hPa and four cells, along the eastern edge alone.
  state_[0][3].slice(1, 36) += at::tensor({800.0F, 0.0F, -800.0F, 0.0F});
  EXPECT_THAT(fault(), HasSubstr("rings in msl"));
}

TEST_F(Region, TheStrongestCyclonePassesWhereverItIs) {
  const auto calm = state_.clone();
  for (const auto& [row, column] : {std::pair(20.2, 20.3), {2.2, 20.3}, {1.2, 37.3}}) {
    // Holland's profile: 890 hPa in the eye, and 80 m/s at 55 km from it.
    const auto north = (row - at::arange(40.0)).unsqueeze(1);
    const auto east = at::arange(40.0) - column;
    const auto radius = at::hypot(north, east);
    const auto shape = (2 / radius).pow(1.5);
    const auto wind = 80 * (shape * (1 - shape).exp()).sqrt();
    const auto depth = 1 - (-shape).exp();
    state_ = calm + at::stack({-2 * depth, -wind * north / radius, wind * east / radius,
                               -12200 * depth, 8 * depth});
    EXPECT_EQ(fault(), "");
  }
}

// Judges every analysis as if it were the forecast from each of several earlier ones.
void expect_no_alarm(const data::DataOptions& options) {
  const auto frames = std::make_shared<Frames>(data::open_dataset(options), int64_t{1} << 30);
  const auto& dataset = frames->dataset();
  Climate climate(frames);
  for (const int hours : {6, 12, 24, 48, 120, 240}) {
    const Hours lead(hours);
    std::vector<Time> starts;
    std::ranges::copy_if(dataset.times(), std::back_inserter(starts), [&](Time start) {
      return std::ranges::binary_search(dataset.times(), start + lead);
    });
    if (starts.empty()) continue;
    const auto later = frames->sequences(starts, lead, 1, 1, at::kCPU)[0];
    EXPECT_EQ(climate.find_departure(later, dataset.layout(), starts, lead), std::nullopt)
        << to_string(dataset.grid());
  }
}

TEST(RealAnalyses, RaiseNoAlarm) {
  const auto data = testing::test_data();
  if (!data) GTEST_SKIP() << "AUSTRALIS_TEST_DATA is not set.";
  for (const Box& box : {Box{60, 41, -8, 19}, {56, 45, 0, 15}, {60, 49, -8, 7}, {52, 41, 4, 19}}) {
    expect_no_alarm({.files = {*data / "era5-europe/[12]*.nc"},
                     .region = box,
                     .layout = {{"2t", "msl"}, {}, {}, {}}});
  }
  expect_no_alarm(
      {.files = {*data / "era5-norway/*.nc"}, .layout = {.levels = {700, 850, 925, 1000}}});
  expect_no_alarm(
      {.files = {*data / "formats/era5_surface_western_usa.grib"}, .layout = {{"2t"}, {}, {}, {}}});
}

}  // namespace
}  // namespace australis::forecast
