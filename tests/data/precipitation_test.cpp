#include <numeric>

#include "australis/data/forecasts.h"
#include "samples.h"

namespace australis::data {
namespace {

using ::testing::ElementsAre;
using ::testing::FloatNear;

auto millimetres(float amount) { return FloatNear(amount / 1000, 1e-7); }

// As many millimetres as the hour's number.
Sample hourly(int first, int last) {
  std::vector<double> hours(last - first + 1);
  std::iota(hours.begin(), hours.end(), first);
  return surface("tp", hours, {hours.begin(), hours.end()}, {{"units", "mm"}});
}

// One start, with a lead-time axis.
Sample forecast(const std::string& name, double start, const std::vector<double>& leads,
                const std::vector<float>& amounts) {
  auto sample = surface(name, {start}, amounts, {{"units", "kg m**-2"}});
  sample[name].dimensions = {"time", "prediction_timedelta", "lat", "lon"};
  sample[name].values.unsqueeze_(0);
  sample["prediction_timedelta"] = {
      {"prediction_timedelta"}, at::tensor(leads), {{"units", "hours"}}};
  return sample;
}

TEST(Precipitation, HoursAreSummedAcrossFiles) {
  const TemporaryFolder folder;
  write_netcdf(folder / "a.nc", hourly(1, 3));
  write_netcdf(folder / "b.nc", hourly(3, 7));
  const auto data = open_dataset(only("tp", folder / "*.nc"));
  EXPECT_THAT(data->times(), ElementsAre(kNewYear + Hours(6), kNewYear + Hours(7)));
  EXPECT_THAT(corner(*data), ElementsAre(millimetres(21), millimetres(27)));
}

TEST(Precipitation, WhatCannotBeSummedIsRefused) {
  const TemporaryFolder folder;
  const auto open = [&] { open_dataset(only("tp", folder / "a.nc")); };
  write_netcdf(folder / "a.nc", surface("tp", {0, 6, 12}, {0, 0, 0}));
  EXPECT_THAT(open, FailsWith("cannot be summed to 6 hours", "all 24 hours"));
  auto land = hourly(1, 12);
  land["lat"].values *= 0.1;
  write_netcdf(folder / "a.nc", land);
  EXPECT_THAT(open, FailsWith("ERA5-Land"));
}

TEST(Precipitation, StatedPeriodsAreUsed) {
  const TemporaryFolder folder;
  auto sample = surface("total_precipitation_6hr", {6, 12}, {0.001, 0.002});
  sample.merge(surface("total_precipitation_24hr", {6, 12}, {0.01, 0.02}));
  sample.merge(surface("total_precipitation", {6, 12}, {0.5, 0.5}));
  write_zarr(folder / "a.zarr", sample);
  auto options = only("tp", folder / "a.zarr");
  EXPECT_THAT(corner(*open_dataset(options)), ElementsAre(millimetres(1), millimetres(2)));
  options.accumulation = Hours(12);
  EXPECT_THAT(corner(*open_dataset(options)), ElementsAre(millimetres(3)));
}

TEST(Precipitation, RunningTotalsAreDifferenced) {
  const TemporaryFolder folder;
  write_netcdf(folder / "a.nc", forecast("tp", 0, {0, 6, 12, 18}, {0, 2, 7, 6.99}));
  const auto forecasts = open_forecasts(only("tp", folder / "a.nc"));
  const auto amounts = forecasts->read(kNewYear, forecasts->times(kNewYear)).amax({1, 2, 3});
  EXPECT_TRUE(at::allclose(amounts, at::tensor({0.002F, 0.005F, 0.0F})));

  // As analyses, each period comes from the latest run.
  write_netcdf(folder / "b.nc", forecast("tp", 12, {6}, {4}));
  EXPECT_THAT(corner(*open_dataset(only("tp", folder / "*.nc"))),
              ElementsAre(millimetres(2), millimetres(5), millimetres(4)));
}

TEST(Precipitation, Era5StepsAreHours) {
  const TemporaryFolder folder;
  write_netcdf(folder / "a.nc", forecast("tp", 6, {1, 2, 3, 4, 5, 6}, {1, 1, 1, 1, 1, 1}));
  EXPECT_THAT(corner(*open_dataset(only("tp", folder / "a.nc"))), ElementsAre(millimetres(6)));
}

}  // namespace
}  // namespace australis::data
