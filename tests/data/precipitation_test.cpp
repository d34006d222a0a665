#include "australis/data/forecasts.h"
#include "samples.h"

namespace australis::data {
namespace {

using nlohmann::json;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::FloatNear;

auto millimetres(float amount) { return FloatNear(amount / 1000, 1e-7); }

std::vector<double> every(int step, int first, int last) {
  std::vector<double> hours;
  for (int hour = first; hour <= last; hour += step) hours.push_back(hour);
  return hours;
}

// The same value in every cell, as a function of the hour.
Sample rain(const std::vector<double>& hours, const std::function<float(int)>& value,
            const json& attributes = {{"units", "mm"}}) {
  std::vector<float> values(hours.size());
  std::ranges::transform(hours, values.begin(), value);
  return surface("tp", hours, values, attributes);
}

// Amounts that rise and fall with no rhythm: 1, 4, 2, 2, 4, 1, 0 and so on.
float showers(int hour) { return static_cast<float>(hour * hour % 7); }
auto constant(float value) {
  return [value](int) { return value; };
}
// Of 1 mm an hour. The total at a reset is that of the whole period before it.
auto totals(int period, int reset = 0) {
  return [=](int hour) { return static_cast<float>((hour + 4 * period - reset - 1) % period + 1); };
}

// One start, with a lead-time axis.
Sample forecast(double start, const std::vector<double>& leads, const std::vector<float>& amounts) {
  auto sample = surface("tp", {start}, amounts, {{"units", "kg m**-2"}});
  sample["tp"].dimensions = {"time", "prediction_timedelta", "lat", "lon"};
  sample["tp"].values.unsqueeze_(0);
  sample["prediction_timedelta"] = {
      {"prediction_timedelta"}, at::tensor(leads), {{"units", "hours"}}};
  return sample;
}

Sample from_cdo(Sample sample, const std::string& history = "") {
  sample[""].attributes = {{"CDO", "Climate Data Operators"}, {"history", history}};
  return sample;
}

class Precipitation : public Files {
 protected:
  std::vector<float> amounts(const Sample& sample) const {
    write(sample);
    return read("tp");
  }
  auto reading(const Sample& sample) const {
    return [this, sample] { amounts(sample); };
  }
  std::vector<Time> times() const { return open_dataset(options("tp"))->times(); }
};

TEST_F(Precipitation, HoursAreSummedAcrossFilesOnAnyGrid) {
  for (const double spacing : {1.0, 0.1}) {
    for (const auto& [name, hours] :
         {std::pair("a.nc", every(1, 1, 3)), {"b.nc", every(1, 3, 7)}}) {
      auto sample = rain(hours, showers);
      sample["lat"].values *= spacing;
      write(sample, name);
    }
    EXPECT_THAT(times(), ElementsAre(kNewYear + Hours(6), kNewYear + Hours(7)));
    EXPECT_THAT(read("tp"), ElementsAre(millimetres(14), millimetres(13)));
  }
}

TEST_F(Precipitation, WhatCannotBeSummedIsRefused) {
  EXPECT_THAT(reading(rain(every(6, 0, 96), showers)),
              FailsWith("cannot be summed to 6 hours", "all 24 hours"));
  EXPECT_THAT(reading(rain(every(24, 0, 240), showers, {{"units", "mm/day"}})),
              FailsWith("24 hours", "cannot be split"));
}

TEST_F(Precipitation, NamedPeriodsAreUsed) {
  auto sample = surface("total_precipitation_6hr", {6, 12}, {0.001, 0.002});
  sample.merge(surface("total_precipitation_24hr", {6, 12}, {0.01, 0.02}));
  sample.merge(surface("total_precipitation", {6, 12}, {0.5, 0.5}));
  write_zarr(folder / "a.zarr", sample);
  auto options = only("tp", folder / "a.zarr");
  EXPECT_THAT(corner(*open_dataset(options)), ElementsAre(millimetres(1), millimetres(2)));
  options.accumulation = Hours(12);
  EXPECT_THAT(corner(*open_dataset(options)), ElementsAre(millimetres(3)));
}

TEST_F(Precipitation, TimeBoundsGiveThePeriodWhereverTheLabelLies) {
  for (const double label : {0.0, 1.5, 3.0}) {
    std::vector<double> hours;
    for (const double end : every(3, 3, 9)) hours.push_back(end - 3 + label);
    EXPECT_THAT(
        amounts(with_bounds(surface("tp", hours, {5, 1, 2}, {{"units", "mm"}}), label, 3 - label)),
        ElementsAre(millimetres(6), millimetres(3)));
    EXPECT_THAT(times(), ElementsAre(kNewYear + Hours(6), kNewYear + Hours(9)));
  }
}

TEST_F(Precipitation, CdosBoundsLeaveOutTheFirstHour) {
  for (const int step : {1, 6}) {  // A running sum, and blocks.
    EXPECT_THAT(amounts(from_cdo(with_bounds(rain(every(step, 6, 24), constant(6)), 5, 0))),
                Each(millimetres(6)));
    EXPECT_EQ(times().front(), kNewYear + Hours(6));
  }
  // From any other hand, they are sums over five hours.
  EXPECT_THAT(reading(with_bounds(rain(every(6, 6, 24), constant(5)), 5, 0)),
              FailsWith("covers 5 hours"));
  // Single hours that cdo has picked out, with their true bounds.
  EXPECT_THAT(reading(from_cdo(with_bounds(rain(every(6, 6, 24), constant(1)), 1, 0))),
              FailsWith("covers 1 hours"));
}

TEST_F(Precipitation, AnAmbiguousPeriodIsRefusedAndItsAdviceWorks) {
  auto sample = from_cdo(with_bounds(rain(every(6, 6, 24), constant(6)), 3, 0));
  EXPECT_THAT(reading(sample), FailsWith("ambiguous", "accumulation_hours = 3 or 6"));
  sample["tp"].attributes["accumulation_hours"] = 6;
  EXPECT_THAT(amounts(sample), Each(millimetres(6)));
  EXPECT_THAT(reading(with_bounds(sample, 18, 0)),
              FailsWith("accumulation_hours = 6", "span 18 hours"));
}

TEST_F(Precipitation, RatesAreTurnedIntoAmounts) {
  const std::pair<const char*, float> one_an_hour[]{{"kg m-2 s-1", 1 / 3600.0},
                                                    {"kg/m^2/s", 1 / 3600.0},
                                                    {"mm/hr", 1},
                                                    {"mm h-1", 1},
                                                    {"mm/day", 24},
                                                    {"m s**-1", 1e-3 / 3600},
                                                    {"mm/3h", 3},
                                                    {"in/h", 1 / 25.4}};
  for (const auto& [units, value] : one_an_hour) {
    for (const int step : {1, 3, 6}) {
      EXPECT_THAT(amounts(rain(every(step, step, 12), constant(value), {{"units", units}})),
                  Each(millimetres(6)))
          << units << step;
    }
  }
  const json mean{{"units", "mm/h"}, {"cell_methods", "area: time: mean (interval: 1 hour)"}};
  EXPECT_THAT(amounts(with_bounds(surface("pr", {0, 3}, {1, 2}, mean), 0, 3)),
              ElementsAre(millimetres(9)));
}

TEST_F(Precipitation, RatesThatLeaveOutPartOfTheTimeAreRefused) {
  EXPECT_THAT(
      reading(rain(every(6, 0, 24), showers, {{"units", "mm/h"}, {"cell_methods", "time: point"}})),
      FailsWith("instants 6 hours apart"));
  EXPECT_THAT(
      reading(rain(every(6, 0, 24), showers, {{"units", "mm/h"}, {"GRIB_stepType", "avg"}})),
      FailsWith("all 24 hours"));
}

TEST_F(Precipitation, MeansOfAmountsAreRefused) {
  const auto six_hours = with_bounds(rain(every(6, 6, 24), constant(1)), 5, 0);
  EXPECT_THAT(reading(from_cdo(six_hours, "Mon: cdo timselmean,6 a.nc b.nc")),
              FailsWith("means of amounts"));
  EXPECT_THAT(reading(from_cdo(six_hours, "Mon: cdo timselmax,6 a.nc b.nc")), FailsWith("maximum"));
  EXPECT_THAT(reading(rain(every(1, 1, 6), showers, {{"cell_methods", "time: maximum"}})),
              FailsWith("maximum"));
}

TEST_F(Precipitation, TotalsSinceMidnightAreDifferenced) {
  for (const int step : {1, 6}) {
    EXPECT_THAT(amounts(rain(every(step, 0, 72), totals(24))), Each(millimetres(6))) << step;
    EXPECT_EQ(times().back(), kNewYear + Hours(72));
  }
}

TEST_F(Precipitation, OtherTotalsAreNeverTakenForAmounts) {
  const auto refused = FailsWith("only rise until they reset");
  const auto hours = every(1, 1, 72);
  EXPECT_THAT(reading(rain(hours, totals(24, 6))), refused);
  EXPECT_THAT(reading(rain(hours, totals(6))), refused);
  EXPECT_THAT(reading(rain(hours, totals(1000))), refused);
  EXPECT_THAT(reading(with_bounds(rain(hours, totals(24)), 1, 0)), refused);
  EXPECT_THAT(reading(with_bounds(rain(every(3, 3, 72), totals(6)), 3, 0)), refused);
  EXPECT_THAT(
      reading(rain(every(6, 6, 72), totals(24), {{"units", "mm"}, {"accumulation_hours", 6}})),
      refused);
  // The totals begin only after months of drought, and of sound amounts.
  EXPECT_THAT(
      reading(rain(every(1, 1, 3000), [](int hour) { return hour < 2900 ? 0 : totals(12)(hour); })),
      refused);
  EXPECT_THAT(
      reading(rain(every(1, 1, 3000),
                   [](int hour) { return hour < 1500 ? showers(hour) : totals(24)(hour); })),
      refused);
}

TEST_F(Precipitation, RunningTotalsOfAForecastAreDifferenced) {
  write(forecast(0, {0, 6, 12, 18}, {0, 2, 7, 6.99}));
  const auto forecasts = open_forecasts(options("tp"));
  const auto amounts = forecasts->read(kNewYear, forecasts->times(kNewYear)).amax({1, 2, 3});
  EXPECT_TRUE(at::allclose(amounts, at::tensor({0.002F, 0.005F, 0.0F})));

  // As analyses, each period comes from the latest run.
  write(forecast(12, {6}, {4}), "b.nc");
  EXPECT_THAT(read("tp"), ElementsAre(millimetres(2), millimetres(5), millimetres(4)));
}

TEST_F(Precipitation, HourlyLeadsAreToldByTheirValuesAtAnyHourOfTheRun) {
  const auto leads = every(1, 1, 6);
  for (const double start : {0, 6, 18}) {
    EXPECT_THAT(amounts(forecast(start, leads, {1, 1, 1, 1, 1, 1})), ElementsAre(millimetres(6)));
    EXPECT_THAT(amounts(forecast(start, leads, {1, 3, 0, 0, 2, 0})), ElementsAre(millimetres(6)));
    EXPECT_THAT(amounts(forecast(start, leads, {1, 2, 3, 4, 5, 6})), ElementsAre(millimetres(6)));
    EXPECT_THAT(amounts(forecast(start, {6, 12}, {6, 12})), Each(millimetres(6)));
  }
}

TEST_F(Precipitation, AForecastsTotalsNeverFall) {
  EXPECT_THAT(reading(forecast(0, {6, 12, 18}, {5, 2, 4})),
              FailsWith("falls", "accumulation_hours = 6"));
}

TEST_F(Precipitation, ImpossibleAmountsAreRefused) {
  EXPECT_THAT(reading(rain(every(1, 1, 6), constant(0.3), {{"units", "m"}})),
              FailsWith("impossible values", "1.8 m"));
  // A record for one cell is not possible over a whole box.
  auto box = rain(every(1, 1, 6), constant(100));
  EXPECT_THAT(amounts(box), ElementsAre(millimetres(600)));
  box["lat"].values = at::arange(12.0);
  box["lon"].values = at::arange(12.0);
  box["tp"].values = at::full({6, 12, 12}, 100.0);
  EXPECT_THAT(reading(box), FailsWith("impossible values", "whole box"));
}

}  // namespace
}  // namespace australis::data
