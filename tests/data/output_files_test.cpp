#include <ATen/ATen.h>
#include <netcdf.h>

#include "australis/data/dataset_file.h"
#include "australis/io/files.h"
#include "australis/simulate/atmosphere.h"
#include "formats/netcdf/netcdf_library.h"
#include "support/support.h"

namespace australis::data {
namespace {

using australis::testing::FailsWith;
using australis::testing::TemporaryFolder;

// By netCDF-C and zlib alone, which checks the chunks that we compress ourselves.
at::Tensor stored(const std::filesystem::path& path, const char* name, const at::Tensor& like) {
  const formats::NetcdfHandle file(path, formats::NetcdfHandle::Mode::read, path);
  int id = 0;
  auto values = at::empty(like.sizes());
  file.check(nc_inq_varid(file.id(), name, &id));
  file.check(nc_get_var_float(file.id(), id, values.data_ptr<float>()));
  return values;
}

ForecastHeader header(const Box& box) {
  const Time start = parse_time("2022-01-01");
  return {Grid::regular(box, 0.25),
          {.upper_air = {"t"}},
          start,
          {start + Hours(6), start + Hours(12)},
          {{"model", "Ségou"}}};
}

TEST(ForecastFile, HoldsExactlyWhatWasAppended) {
  const TemporaryFolder folder;
  // The second grid is large enough for a chunk to hold one level.
  for (const Box& box : {Box{-22, -37.75, 15.25, 35}, Box{75, 0, 0, 75}}) {
    const auto forecast = header(box);
    const auto states = at::randn({2, 17, forecast.grid.rows(), forecast.grid.columns()});
    states.select(1, 1).fill_(1);
    ForecastWriter writer(folder / "new/a.nc", forecast);
    for (const auto& step : states.split(1)) writer.append(step);
    writer.finish();
    for (const auto& [name, values] :
         std::map<std::string, at::Tensor>{{"t2m", states.select(1, 0)},
                                           {"u10", states.select(1, 1)},
                                           {"t", states.narrow(1, 4, 13)}}) {
      EXPECT_TRUE(stored(folder / "new/a.nc", name.c_str(), values).equal(values)) << name;
    }
  }
  EXPECT_EQ(formats::read_attributes(folder / "new/a.nc").at("model"), "Ségou");
}

TEST(ForecastFile, AnUnfinishedOneLeavesTheFolderAsItWas) {
  const TemporaryFolder folder;
  io::write_text(folder / "a.nc", "earlier");
  {
    ForecastWriter writer(folder / "a.nc", header({1, 0, 0, 1}));
    writer.append(at::zeros({1, 17, 5, 5}));
    EXPECT_THAT([&] { writer.append(at::zeros({1, 17, 5, 6})); }, FailsWith("(17, 5, 5)"));
    EXPECT_THAT([&] { writer.finish(); }, FailsWith("needs 2 times"));
  }
  EXPECT_EQ(io::read_text(folder / "a.nc"), "earlier");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(DatasetFile, HoldsTheStatesAndStaticFields) {
  const TemporaryFolder folder;
  const auto data = simulate::atmosphere(
      {Grid::regular({3, 0, 0, 4}, 0.25), {}, parse_period("2020-01-01", "2020-01-02")});
  write_dataset(folder / "a.nc", *data, data->times());
  const auto z = data->read(data->times()).narrow(1, 4, 13);
  EXPECT_TRUE(stored(folder / "a.nc", "z", z).equal(z));
  EXPECT_TRUE(stored(folder / "a.nc", "z_sfc", data->statics()[1]).equal(data->statics()[1]));
}

}  // namespace
}  // namespace australis::data
