#include "australis/core/context.h"
#include "australis/data/regions.h"
#include "samples.h"

namespace australis::data {
namespace {

using nlohmann::json;
using ::testing::ElementsAre;
using ::testing::FloatEq;
using ::testing::IsNan;

// One time, with a constant value on each level.
Sample aloft(const std::string& name, const std::vector<double>& levels,
             const std::vector<float>& values) {
  auto sample = coordinates({0});
  sample["level"] = {{"level"}, at::tensor(levels), {{"units", "hPa"}}};
  sample[name] = {{"time", "level", "lat", "lon"},
                  at::tensor(values).view({1, -1, 1, 1}).repeat({1, 1, 3, 4})};
  return sample;
}

class Names : public Files {
 protected:
  float read_aloft(const std::string& variable, int level,
                   const std::map<std::string, std::string>& rename = {}) const {
    auto wanted = options();
    wanted.layout = {{}, {variable}, {}, {level}};
    wanted.rename = rename;
    return corner(*open_dataset(wanted)).at(0);
  }
};

TEST_F(Names, OneNameMayMeanTwoVariables) {
  for (const std::string name : {"air", "TEMP"}) {
    write(surface(name, {0}, {290}));
    write(aloft(name, {500}, {250}), "b.nc");
    for (const auto* target : {"2t", "t"}) {
      auto wanted = options();
      if (name != "air") wanted.rename = {{name, target}};
      EXPECT_THAT(corner(*open_dataset(wanted)), ElementsAre(290));
      EXPECT_EQ(read_aloft("t", 500, wanted.rename), 250);
    }
  }
}

TEST_F(Names, ANameAtAnotherHeightIsNotTheScreens) {
  write(surface("air", {0}, {290}, {{"level_desc", "Surface"}}));
  EXPECT_THAT([&] { read(); }, FailsWith("lacks 2t"));
  write(surface("t", {0}, {290}));
  EXPECT_THAT([&] { read(); }, FailsWith("lacks 2t", "No pressure level is given for t"));
}

TEST_F(Names, ANameMayHoldItsLevel) {
  for (const auto* name : {"t850", "T_850", "temperature_850hPa"}) {
    write(surface(name, {0}, {280}));
    EXPECT_EQ(read_aloft("t", 850), 280);
    EXPECT_THAT([&] { read_aloft("t", 500); }, FailsWith("lacks t at 500", "levels 850"));
  }
  write(surface("gh500", {0}, {5000}));
  EXPECT_FLOAT_EQ(read_aloft("z", 500), 49033.25);
}

TEST_F(Names, TheWindAtAHundredMetresIsNotAtAHundredHectopascals) {
  auto sample = surface("u100", {0}, {9});
  write(sample);
  EXPECT_THAT([&] { read_aloft("u", 100); }, FailsWith("lacks u at 100"));
  sample.merge(surface("u500", {0}, {20}));
  write(sample);
  EXPECT_EQ(read_aloft("u", 100), 9);
  sample["u100"].attributes["long_name"] = "100 metre U wind component";
  write(sample);
  EXPECT_THAT([&] { read_aloft("u", 100); }, FailsWith("lacks u at 100"));
}

TEST_F(Names, WhatIsNotAskedForSpoilsNothing) {
  auto sample = aloft("t", {0, -1, NAN, 850}, {0, 0, 0, 280});
  sample.merge(surface("t2m", {0}, {290}));
  sample.merge(surface("msl", {0}, {1}, {{"units", "furlongs"}}));
  sample.merge(surface("tas", {0}, {300}, {{"cell_methods", "time: maximum"}}));
  sample["temperature"] = {{"time", "hybrid", "lat", "lon"}, at::zeros({1, 2, 3, 4})};
  write(sample);
  EXPECT_EQ(read_aloft("t", 850), 280);
  EXPECT_THAT(read(), ElementsAre(290));
}

TEST_F(Names, MeansAreNotTakenForInstants) {
  const auto temperature = [](const json& attributes) {
    return surface("t2m", {0, 6}, {280, 281}, attributes);
  };
  for (const auto& means : {temperature({{"cell_methods", "lat: lon: mean time: mean"}}),
                            temperature({{"GRIB_stepType", "max"}}),
                            with_bounds(temperature({{"GRIB_stepType", "instant"}}), 0, 6)}) {
    write(means);
    EXPECT_THAT([&] { read(); }, FailsWith("'t2m'", "at instants"));
  }
  auto beside_rain = with_bounds(temperature(json::object()), 6, 0);
  beside_rain.merge(surface("tp", {0, 6}, {0, 0}, {{"cell_methods", "time: sum"}}));
  for (const auto& instants : {beside_rain, temperature({{"cell_methods", "area: mean"}}),
                               with_bounds(temperature({{"cell_methods", "time: point"}}), 3, 3)}) {
    write(instants);
    EXPECT_THAT(read(), ElementsAre(280, 281));
  }
}

TEST_F(Names, UnitsAreConverted) {
  const std::tuple<const char*, const char*, float, float> cases[]{
      {"2t", "degC", 20, 293.15}, {"2t", "C", 20, 293.15},    {"2t", "deg C", 20, 293.15},
      {"2t", "°C", 20, 293.15},   {"2t", "degF", 68, 293.15}, {"2t", "Kelvin", 290, 290},
      {"msl", "mb", 1000, 1e5},   {"msl", "hpa", 1000, 1e5},  {"msl", "N m-2", 1e5, 1e5},
      {"msl", "bar", 1, 1e5},     {"10u", "m s**-1", 5, 5},   {"10u", "ms-1", 5, 5},
      {"10u", "kt", 36, 18.52},   {"10u", "km hr-1", 36, 10}, {"10u", "cm/s", 500, 5}};
  for (const auto& [name, units, stored, expected] : cases) {
    write(surface(name, {0}, {stored}, {{"units", units}}));
    EXPECT_THAT(read(name), ElementsAre(FloatEq(expected))) << units;
  }
  for (const auto* units : {"s/m", "K", "m/s/s", "lg(re 1 m/s)", "gusts"}) {
    write(surface("10u", {0}, {1}, {{"units", units}}));
    EXPECT_THAT([&] { read("10u"); }, FailsWith(units, "cannot be converted"));
  }
}

TEST_F(Names, ADeclaredVariableIsConvertedFilledAndHeldToItsBounds) {
  auto known = Catalogue::standard();
  known.add(
      {.name = "swvl1", .units = "m3 m-3", .bounds = Range{0, 1}, .declared = true, .fill = 0.5});
  const Context context({.catalogue = known});
  auto sample = surface("SWVL1", {0, 6, 12, 18}, {30, -2, 10, NAN}, {{"units", "%"}});
  sample["SWVL1"].values[2][0][0] = NAN;
  write(sample);
  EXPECT_THAT(read("swvl1"), ElementsAre(FloatEq(0.3), 0, 0.5, IsNan()));
  write(surface("swvl1", {0}, {30}, {{"units", "(0 - 1)"}}));
  EXPECT_THAT([&] { read("swvl1"); }, FailsWith("impossible values", "data.declare"));
}

TEST_F(Names, ADeclaredFluxBecomesAnAmount) {
  auto known = Catalogue::standard();
  known.add({.name = "ssrd", .units = "J m-2", .accumulates = true, .declared = true});
  const Context context({.catalogue = known});
  write(surface("ssrd", {3, 6}, {100, 200}, {{"units", "W m**-2"}}));
  EXPECT_THAT(read("ssrd"), ElementsAre(FloatEq(300 * 3 * 3600)));
}

TEST(Regions, MatchInAnyCaseAndCoverAfrica) {
  EXPECT_EQ(named_region("South Africa"), named_region("south-africa"));
  EXPECT_EQ(named_region("Côte d'Ivoire"), named_region("IVORY_COAST"));
  const std::tuple<const char*, double, double> capitals[]{
      {"Algeria", 36.8, 3.1},        {"DRC", -4.3, 15.3},    {"Cape Verde", 14.9, -23.5},
      {"Mauritius", -20.2, 57.5},    {"Somalia", 2.0, 45.3}, {"Eswatini", -26.3, 31.1},
      {"Guinea-Bissau", 11.9, -15.6}};
  for (const auto& [name, latitude, longitude] : capitals) {
    const auto [north, south, west, east] = named_region(name);
    EXPECT_TRUE(south < latitude && latitude < north && west < longitude && longitude < east)
        << name;
  }
}

}  // namespace
}  // namespace australis::data
