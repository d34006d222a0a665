#include <ATen/ATen.h>

#include "australis/data/describe.h"
#include "support/support.h"

namespace australis::data {
namespace {

using australis::testing::FailsWith;
using australis::testing::test_data;

class RealFiles : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!test_data()) GTEST_SKIP() << "AUSTRALIS_TEST_DATA is not set.";
  }

  static std::string path(const std::string& name) { return *test_data() / name; }
  static nlohmann::ordered_json described(const std::string& name) {
    return describe({{path("formats/" + name)}});
  }
  static DataOptions norway() {
    return {{path("era5-norway/*.nc")}, {}, {.levels = {700, 850, 925, 1000}}};
  }
};

TEST_F(RealFiles, EachFormGivesItsKnownRange) {
  const std::tuple<std::string, std::string, double, double> readings[]{
      {"cds_old_nc3_packed_pl.nc", "t", 259.21, 283.46},
      {"long_names_lon_before_lat.nc", "t", 183.14, 306.41},
      {"earthkit_short_names_pl.zarr", "z", 8505.7, 58346},
      {"cfgrib_isobaricInhPa.nc", "t", 224.26, 305.09},
      {"cdo_var130_plev_pa.nc", "t", 224.26, 305.09},
      {"grib_to_netcdf_expver_dim.nc", "2t", 250.75, 298.75}};
  for (const auto& [name, variable, low, high] : readings) {
    const auto description = described(name);
    const auto& found = description.at("variables").at(variable);
    EXPECT_NEAR(found.at("min").get<double>(), low, 5e-5 * low) << name;
    EXPECT_NEAR(found.at("max").get<double>(), high, 5e-5 * high) << name;
    EXPECT_EQ(found.at("missing"), 0) << name;
    EXPECT_EQ(description.at("problems").dump(), "[]") << name;
  }
  EXPECT_EQ(described("cdo_var130_plev_pa.nc")["variables"]["z"]["levels"].dump(), "[500,850]");
  EXPECT_EQ(described("cds_old_nc3_packed_pl.nc")["times"][3], "2020-02-23T16");
}

TEST_F(RealFiles, AZipNamedNcOpens) {
  const auto description = described("cds_new_zip_named_nc.nc");
  EXPECT_EQ(description["variables"].size(), 0);
  EXPECT_EQ(description["ignored"].size(), 5);
  EXPECT_EQ(description["times"].size(), 600);
}

TEST_F(RealFiles, AProjectedGridIsRefused) {
  EXPECT_THAT([] { described("ncar_rda_surface_projected.nc"); },
              FailsWith("projected", "latitude and longitude"));
}

TEST_F(RealFiles, NorwayIsTrimmedToWholePatches) {
  const auto data = open_dataset(norway());
  EXPECT_EQ(data->grid(), Grid::regular({70, 55.25, 5, 19.75}, 0.25));
  ASSERT_EQ(data->times().size(), 28);
  EXPECT_EQ(data->times().front(), parse_time("2025-06-01"));
  const auto states = data->read(data->times());
  EXPECT_FALSE(states.isnan().any().item<bool>());
  EXPECT_TRUE(data->read(std::span(data->times()).subspan(5, 2)).equal(states.narrow(0, 5, 2)));
  // The two files' `z` are told apart.
  EXPECT_GT(states.select(1, 4).min().item<float>(), 25000);
  EXPECT_LT(data->statics()[1].max().item<float>(), 20000);
}

TEST_F(RealFiles, GlobalStaticFieldsAreCutToTheGrid) {
  auto options = norway();
  const auto own = open_dataset(options)->statics();
  options.statics = path("era5-static-global.nc");
  EXPECT_TRUE(at::allclose(open_dataset(options)->statics(), own, 1e-3, 1e-1));
}

TEST_F(RealFiles, AllThatIsMissingIsNamedAtOnce) {
  const DataOptions options{
      {path("formats/cdo_var130_plev_pa.nc")}, {}, {.levels = {250, 300, 500}}};
  EXPECT_THAT([&] { open_dataset(options); }, FailsWith("2t", "lsm", "t at 250, 300 hPa",
                                                        "q at 250, 300, 500 hPa", "500, 850 hPa"));
}

}  // namespace
}  // namespace australis::data
