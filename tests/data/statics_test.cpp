#include "samples.h"

namespace australis::data {
namespace {

using australis::testing::test_data;

// A coast that runs across 12 by 12 cells, with the sea to the south-east.
Sample ground() {
  const auto inland =
      (14 - at::arange(12.0).unsqueeze(1) * 1.5 - at::arange(12.0) / 2).clamp_min(0);
  const std::vector<std::string> axes{"lat", "lon"};
  return {{"lat", {{"lat"}, 12 - at::arange(12.0)}},
          {"lon", {{"lon"}, at::arange(12.0)}},
          {"lsm", {axes, (inland > 0).to(at::kFloat)}},
          {"z", {axes, 1000 * inland}},
          {"slt", {axes, 2 * (inland > 0).to(at::kFloat)}}};
}

Sample changed(const std::string& name,
               const std::function<at::Tensor(const at::Tensor&)>& change) {
  auto sample = ground();
  sample[name].values = change(sample[name].values);
  return sample;
}

// The geopotential at 500 hPa, without its level.
Sample z500(int64_t times) {
  auto sample = ground();
  sample["time"] = {
      {"time"}, 6 * at::arange(times, at::kDouble), {{"units", "hours since 1999-01-01"}}};
  sample["z"] = {{"time", "lat", "lon"},
                 55000 + 100 * at::arange(times * 144.0).sin().view({-1, 12, 12})};
  return sample;
}

class Statics : public Files {
 protected:
  at::Tensor orography(const std::string& named = "") const {
    return open_dataset({.files = {folder / "*.nc"},
                         .layout = {.surface = {}, .upper_air = {}},
                         .statics = named.empty() ? "" : folder / named})
        ->statics()[1];
  }
};

TEST_F(Statics, AFieldThatChangesIsNotTheGround) {
  write(z500(3));
  EXPECT_THAT([&] { orography(); }, FailsWith("'z'", "changes with time"));
  write(z500(1));
  EXPECT_THAT([&] { orography(); }, FailsWith("'z'", "not the ground"));
  write(z500(3));
  write(ground(), "b.nc");
  EXPECT_TRUE(orography().equal(ground()["z"].values));
}

TEST_F(Statics, FilesMayDifferInDetailButNotContradictEachOther) {
  write(ground());
  for (const auto* other : {"b.nc", "b.cdf"}) {
    const std::string named = other[2] == 'c' ? other : "";
    write(changed("z", [](const auto& z) { return 1.1 * z; }), other);
    EXPECT_FLOAT_EQ(orography(named).max().item<float>(), named.empty() ? 14000 : 15400);
    write(changed("z", [](const auto& z) { return z / 9.8; }), other);
    EXPECT_THAT([&] { orography(named); }, FailsWith("a.nc", other, "disagree", "z_sfc"));
    std::filesystem::remove(folder / other);
  }
}

TEST_F(Statics, AMaskThatIsTurnedOnTheOtherFieldsIsRefused) {
  for (const auto* name : {"lsm", "z", "slt"}) {
    write(changed(name, [](const auto& field) { return field.flip(0); }));
    EXPECT_THAT([&] { orography(); }, FailsWith("land-sea mask", "upside down")) << name;
  }
  write(changed("lsm", [](const auto& land) { return 1 - land; }));
  EXPECT_THAT([&] { orography(); }, FailsWith("land-sea mask"));
}

TEST_F(Statics, NoRealBoxIsRefusedUnlessTheGlobeIsTurned) {
  if (!test_data()) GTEST_SKIP() << "AUSTRALIS_TEST_DATA is not set.";
  const auto globe = open_dataset({.files = {*test_data() / "era5-static-global.nc"},
                                   .layout = {.surface = {}, .upper_air = {}},
                                   .patch = 1});
  const auto fields = globe->statics();
  const auto write_box = [&](const Window& box, const at::Tensor& land) {
    const auto grid = globe->grid().crop(box);
    const auto cut = [&](const at::Tensor& field) {
      return SampleArray{{"lat", "lon"}, box.of(field).contiguous()};
    };
    write_netcdf(folder / "a.nc",
                 {{"lat", {{"lat"}, at::tensor(grid.latitudes)}},
                  {"lon", {{"lon"}, at::tensor(grid.longitudes)}},
                  {"lsm", cut(land)},
                  {"z", cut(fields[1])},
                  {"slt", cut(fields[2])}},
                 Storage::classic);
  };
  for (const int64_t size : {12, 32, 80}) {
    for (int64_t row = 60; row + size < 600; row += std::max<int64_t>(size, 29)) {
      for (int64_t column = 0; column + size < 1440; column += std::max<int64_t>(size, 29)) {
        const Window box{row, column, size, size};
        if (const auto land = box.of(fields[0]).mean().item<double>(); land < 0.02 || land > 0.98)
          continue;
        write_box(box, fields[0]);
        EXPECT_NO_THROW(orography()) << row << ' ' << column << ' ' << size;
      }
    }
  }
  for (const auto& land : {fields[0].flip(0), fields[0].roll(720, 1)}) {
    write_box(globe->grid().whole(), land);
    EXPECT_THAT([&] { orography(); }, FailsWith("land-sea mask"));
  }
}

}  // namespace
}  // namespace australis::data
