#include <zip.h>

#include <future>

#include "australis/data/dataset_file.h"
#include "australis/data/describe.h"
#include "australis/data/forecasts.h"
#include "australis/io/files.h"
#include "australis/simulate/atmosphere.h"
#include "samples.h"

namespace australis::data {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::FloatEq;
using ::testing::HasSubstr;
using ::testing::IsNan;

TEST_F(Files, WhatIsWrittenReadsBackFromAnyThread) {
  const auto data = simulate::atmosphere({Grid::regular({11, 4.25, -4, 1.75}, 0.25),
                                          {.surface = {"2t", "tp"}},
                                          parse_period("2020-01-01", "2020-01-03")});
  const std::span times(data->times());
  write_dataset(folder / "b [1].nc", *data, times.first(5));
  write_dataset(folder / "a.nc", *data, times.subspan(4));
  const auto again = open_dataset({{folder / "b [1].nc", folder / "*.nc"}, {}, data->layout()});
  EXPECT_EQ(again->grid(), data->grid());
  EXPECT_EQ(again->times(), data->times());
  EXPECT_TRUE(again->statics().equal(data->statics()));
  std::vector<std::future<at::Tensor>> readings(4);
  for (auto& reading : readings)
    reading = std::async(std::launch::async, [&] { return again->read(times); });
  for (auto& reading : readings)
    EXPECT_TRUE(at::allclose(reading.get(), data->read(times), 1e-5, 1e-4));
}

TEST_F(Files, BoxesAreCutFromAnyLongitudesAndStorage) {
  for (const auto& stored :
       {at::arange(0.0, 361, 30), at::arange(-180.0, 180, 30), at::arange(330.0, -1, -30)}) {
    for (const auto storage : {Storage::classic, Storage::contiguous, Storage::deflated}) {
      auto sample = coordinates({0, 6});
      sample["lat"].values = at::tensor({0.0, 1.0, 2.0});
      sample["lon"].values = stored;
      const auto values = 250 + stored.remainder(360).unsqueeze(1) / 30 + 20 * at::arange(3);
      sample["tas"] = {{"time", "lon", "lat"}, values.expand({2, -1, -1})};
      write_netcdf(folder / "a.nc", sample, storage);
      auto cut = options();
      for (const auto& [box, west, row] :
           {std::tuple{Box{2, 1, -30, 30}, -30, at::tensor({11, 0, 1})},
            std::tuple{Box{2, 1, 150, -150}, 150, at::tensor({5, 6, 7})}}) {
        cut.region = box;
        const auto data = open_dataset(cut);
        EXPECT_EQ(data->grid().box(), (Box{2, 1, 1.0 * west, west + 60.0}));
        EXPECT_TRUE(data->read(data->times())[1][0].equal(at::stack({290.0 + row, 270.0 + row})));
      }
    }
  }
}

TEST_F(Files, FillValuesBecomeNan) {
  write(surface("t2m", {0, 6, 12, 18, 24}, {280, -999.9F, 9.97e36F, INFINITY, -1},
                {{"missing_value", -999.9}, {"_FillValue", -1}}));
  EXPECT_THAT(read(), ElementsAre(280, IsNan(), IsNan(), IsNan(), IsNan()));

  auto packed = surface("t2m", {0, 6}, {4, -32767}, {{"scale_factor", 0.5}, {"add_offset", 280}});
  packed["t2m"].values = packed["t2m"].values.to(at::kShort);
  write(packed);
  EXPECT_THAT(read(), ElementsAre(282, IsNan()));
}

TEST_F(Files, UnitsAreConvertedOnlyWhereStated) {
  write(surface("t2m", {0}, {15}, {{"units", "degrees_Celsius"}}));
  EXPECT_THAT(read(), ElementsAre(FloatEq(288.15)));
  write(surface("t2m", {0}, {15}, {{"units", "K"}}));
  EXPECT_THAT([&] { read(); },
              FailsWith("a.nc", "impossible", "2t is 15 K at 2020-01-01T00", "latitude 2"));
  EXPECT_THAT(describe(options())["problems"].dump(), HasSubstr("impossible"));
  write(surface("t2m", {0}, {280}, {{"units", "rankine per day"}}));
  EXPECT_THAT([&] { read(); }, FailsWith("'rankine per day'", "to K"));
}

TEST_F(Files, UnknownNamesAreListedAndCanBeRenamed) {
  write(surface("screen", {0}, {280}));
  EXPECT_THAT([&] { read(); }, FailsWith("lacks 2t", "screen", "data.rename"));
  auto renamed = options();
  renamed.rename = {{"screen", "2t"}};
  EXPECT_THAT(corner(*open_dataset(renamed)), ElementsAre(280));
}

TEST_F(Files, AStandardNameNeedsTheRightHeight) {
  auto sample =
      surface("wind", {0}, {7}, {{"standard_name", "eastward_wind"}, {"coordinates", "height"}});
  sample["height"] = {{}, at::scalar_tensor(10)};
  write(sample);
  EXPECT_THAT(read("10u"), ElementsAre(7));
  sample["height"].values.fill_(100);
  write(sample);
  EXPECT_THAT([&] { read("10u"); }, FailsWith("lacks 10u"));
}

TEST_F(Files, ADerivedFieldWithInheritedAttributesIsPassedOver) {
  auto sample = surface("t2m", {0}, {280});
  sample.merge(surface("t2m_max", {0}, {290}, {{"GRIB_shortName", "2t"}}));
  write(sample);
  EXPECT_THAT(read(), ElementsAre(280));
}

TEST_F(Files, OverlapsMustAgree) {
  write(surface("t2m", {6, 0}, {NAN, 280}));
  write(surface("t2m", {0, 6, 12}, {280.001, 281, 282}), "b.nc");
  EXPECT_THAT(read(), ElementsAre(280, 281, 282));
  write(surface("t2m", {12}, {283}), "c.nc");
  EXPECT_THAT([&] { read(); }, FailsWith("b.nc", "c.nc", "disagree about 2t at 2020-01-01T12"));
}

TEST_F(Files, GridsMustAgreeOverTheRegion) {
  write(surface("t2m", {0}, {280}));
  auto other = surface("t2m", {6}, {281});
  other["lon"].values += 1;
  write(other, "b.nc");
  EXPECT_THAT([&] { read(); }, FailsWith("grids disagree", "a.nc", "b.nc", "data.region"));
  auto cut = options();
  cut.region = {2, 0, 11, 13};
  EXPECT_THAT(corner(*open_dataset(cut)), ElementsAre(280, 281));
  other["lon"].values += 0.5;
  write(other, "b.nc");
  EXPECT_THAT([&] { open_dataset(cut); }, FailsWith("grids disagree", "regrid"));
}

TEST_F(Files, AnEnsembleNeedsAMember) {
  auto sample = surface("t2m", {0}, {280, 281, 282});
  sample["t2m"].dimensions = {"time", "number", "lat", "lon"};
  sample["t2m"].values.unsqueeze_(0);
  sample["number"] = {{"number"}, at::tensor({1.0, 2.0, 3.0})};
  write(sample);
  EXPECT_THAT([&] { read(); }, FailsWith("3 ensemble members", "data.member"));
  auto chosen = options();
  chosen.member = 2;
  EXPECT_THAT(corner(*open_dataset(chosen)), ElementsAre(281));
  chosen.member = 7;
  EXPECT_THAT([&] { open_dataset(chosen); }, FailsWith("1 to 3, but not 7"));
}

TEST_F(Files, AnUnknownAxisOrCalendarIsRefused) {
  auto sample = surface("t2m", {0}, {280, 281});
  sample["t2m"].dimensions[0] = "hybrid";
  write(sample);
  EXPECT_THAT([&] { read(); }, FailsWith("'hybrid' has 2 values"));
  sample = surface("t2m", {0}, {280});
  sample["time"].attributes["calendar"] = "360_day";
  write(sample);
  EXPECT_THAT([&] { read(); }, FailsWith("a.nc", "360_day"));
  write(surface("t2m", {1577836800}, {280}));
  EXPECT_THAT([&] { read(); }, FailsWith("a.nc", "none of its times is a date"));
}

TEST_F(Files, VariablesWithNoTimeInCommonAreRefused) {
  write(surface("t2m", {0}, {280}));
  write(surface("msl", {6}, {1e5}), "b.nc");
  auto both = options();
  both.layout.surface = {"2t", "msl"};
  EXPECT_THAT([&] { open_dataset(both); }, FailsWith("No time", "2020-01-01T06 for msl"));
}

TEST_F(Files, StaticFieldsMustBeComplete) {
  write(surface("lsm", {0}, {NAN}));
  const DataOptions mask{.files = {folder / "a.nc"}, .layout = {{}, {}, {"lsm"}, {}}, .patch = 1};
  EXPECT_THAT([&] { open_dataset(mask); }, FailsWith("'lsm'", "missing at 12 cells"));
}

TEST_F(Files, TruncatedFilesAreRefused) {
  for (const auto storage : {Storage::classic, Storage::contiguous, Storage::deflated}) {
    write_netcdf(folder / "a.nc", surface("t2m", {0, 6}, {280, 281}), storage);
    EXPECT_THAT(read(), ElementsAre(280, 281));
    for (const auto size : {fs::file_size(folder / "a.nc") - 1, uintmax_t{100}}) {
      fs::resize_file(folder / "a.nc", size);
      EXPECT_THAT([&] { read(); }, FailsWith("a.nc", "truncated"));
    }
  }
}

TEST_F(Files, WhatIsNotDataIsNamed) {
  EXPECT_THAT([&] { read(); }, FailsWith("No file matches", "*.nc"));
  io::write_text(folder / "a.nc", "<html>Forbidden</html>");
  EXPECT_THAT([&] { read(); }, FailsWith("a.nc", "error page"));
  io::write_text(folder / "a.nc", "");
  EXPECT_THAT([&] { read(); }, FailsWith("a.nc", "empty"));
  EXPECT_THAT([&] { open_dataset(only("2t", folder.path())); }, FailsWith("is a folder"));
}

TEST_F(Files, AFileReplacedAfterOpeningIsNotMisread) {
  write(surface("t2m", {0}, {280}));
  const auto data = open_dataset(options());
  write(surface("t2m", {0, 6, 12}, {281, 282, 283}));
  EXPECT_THAT([&] { corner(*data); }, FailsWith("a.nc", "changed"));
}

TEST_F(Files, AZipBombIsRefusedBeforeUnpacking) {
  const std::string zeros(65 << 20, '\0');
  zip_t* zip = zip_open((folder / "a.nc").c_str(), ZIP_CREATE, nullptr);
  zip_file_add(zip, "data.nc", zip_source_buffer(zip, zeros.data(), zeros.size(), 0), 0);
  zip_set_file_compression(zip, 0, ZIP_CM_DEFLATE, 1);
  ASSERT_EQ(zip_close(zip), 0);
  EXPECT_THAT([&] { read(); }, FailsWith("a.nc", "limit"));
}

TEST_F(Files, OurForecastsReadBackByStartAndAreNotTakenForAnalyses) {
  const Grid grid = Grid::regular({2, 0, 10, 13}, 1);
  for (const int hour : {0, 6}) {
    const Time start = kNewYear + Hours(hour);
    write_forecast(folder / fmt::format("f{}.nc", hour),
                   {grid, options().layout, start, {start + Hours(6), start + Hours(12)}},
                   (at::arange(2.0) + 290 + hour).view({2, 1, 1, 1}).expand({2, 1, 3, 4}));
  }
  auto cut = options();
  cut.grid = grid.crop({1, 1, 2, 2});
  const auto forecasts = open_forecasts(cut);
  EXPECT_THAT(forecasts->starts(), ElementsAre(kNewYear, kNewYear + Hours(6)));
  EXPECT_THAT(forecasts->times(kNewYear), ElementsAre(kNewYear + Hours(6), kNewYear + Hours(12)));
  const std::vector noon{kNewYear + Hours(12)};
  EXPECT_TRUE(forecasts->read(kNewYear, noon).equal(at::full({1, 1, 2, 2}, 291.0)));
  EXPECT_TRUE(forecasts->read(kNewYear + Hours(6), noon).equal(at::full({1, 1, 2, 2}, 296.0)));
  cut.grid = Grid::regular({3, 0, 10, 13}, 1);
  EXPECT_THAT([&] { open_forecasts(cut); }, FailsWith("grids disagree", "f0.nc"));

  write(surface("t2m", {0, 6}, {280, 281}));
  EXPECT_THAT(read(), ElementsAre(280, 281));
}

}  // namespace
}  // namespace australis::data
