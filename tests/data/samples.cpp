#include "samples.h"

#include <blosc.h>
#include <netcdf.h>

#include "australis/io/files.h"

namespace australis::data {

Sample coordinates(const std::vector<double>& hours) {
  return {{"time", {{"time"}, at::tensor(hours), {{"units", "hours since 2020-01-01"}}}},
          {"lat", {{"lat"}, at::tensor({2.0, 1.0, 0.0})}},
          {"lon", {{"lon"}, at::tensor({10.0, 11.0, 12.0, 13.0})}}};
}

Sample surface(const std::string& name, const std::vector<double>& hours,
               const std::vector<float>& values, const nlohmann::json& attributes) {
  auto sample = coordinates(hours);
  sample[name] = {
      {"time", "lat", "lon"}, at::tensor(values).view({-1, 1, 1}).repeat({1, 3, 4}), attributes};
  return sample;
}

Sample with_bounds(Sample sample, double before, double after) {
  auto& time = sample.at("time");
  time.attributes["bounds"] = "time_bnds";
  sample["time_bnds"] = {{"time", "bnds"},
                         at::stack({time.values - before, time.values + after}, 1)};
  return sample;
}

DataOptions Files::options(const std::string& variable) const {
  return only(variable, folder / "*.nc");
}

std::vector<float> Files::read(const std::string& variable) const {
  return corner(*open_dataset(options(variable)));
}

void Files::write(const Sample& sample, const std::string& name) const {
  write_netcdf(folder / name, sample);
}

void write_netcdf(const std::filesystem::path& path, const Sample& sample, Storage storage) {
  int file = 0;
  ASSERT_EQ(
      nc_create(path.c_str(), storage == Storage::classic ? NC_64BIT_OFFSET : NC_NETCDF4, &file),
      0);
  std::map<std::string, int> axes;
  for (const auto& [name, array] : sample) {
    if (name.empty()) {
      for (const auto& [key, value] : array.attributes.items()) {
        const auto text = value.get<std::string>();
        nc_put_att_text(file, NC_GLOBAL, key.c_str(), text.size(), text.data());
      }
      continue;
    }
    std::vector<int> ids;
    for (const auto& dimension : array.dimensions) {
      const bool records = storage == Storage::classic && dimension == "time";
      if (!axes.contains(dimension)) {
        nc_def_dim(file, dimension.c_str(),
                   records ? NC_UNLIMITED : array.values.size(std::ssize(ids)), &axes[dimension]);
      }
      ids.push_back(axes[dimension]);
    }
    const auto type = array.values.scalar_type();
    const nc_type stored = type == at::kShort   ? NC_SHORT
                           : type == at::kFloat ? NC_FLOAT
                                                : NC_DOUBLE;
    int id = 0;
    ASSERT_EQ(nc_def_var(file, name.c_str(), stored, std::ssize(ids), ids.data(), &id), 0);
    if (storage == Storage::deflated && ids.size() > 2) {
      const std::vector<size_t> chunk(ids.size(), 2);
      nc_def_var_chunking(file, id, NC_CHUNKED, chunk.data());  // Refused for an axis of 1.
      nc_def_var_deflate(file, id, 1, 1, 1);
    }
    for (const auto& [key, value] : array.attributes.items()) {
      if (value.is_string()) {
        const std::string text = value;
        nc_put_att_text(file, id, key.c_str(), text.size(), text.data());
      } else {
        const double number = value;
        nc_put_att_double(file, id, key.c_str(), key == "_FillValue" ? stored : NC_DOUBLE, 1,
                          &number);
      }
    }
  }
  nc_enddef(file);
  int id = 0;
  for (const auto& [name, array] : sample) {
    if (name.empty()) continue;
    const auto values = array.values.contiguous();
    const std::vector<size_t> count(values.sizes().begin(), values.sizes().end());
    ASSERT_EQ(nc_put_vara(file, id++, std::vector<size_t>(count.size()).data(), count.data(),
                          values.data_ptr()),
              0);
  }
  ASSERT_EQ(nc_close(file), 0);
}

void write_zarr(const std::filesystem::path& path, const Sample& sample) {
  nlohmann::json all{{".zgroup", {{"zarr_format", 2}}}};
  for (const auto& [name, array] : sample) {
    const auto pieces = array.values.dim() > 2 ? array.values.split(1) : std::vector{array.values};
    all[name + "/.zarray"] = {{"shape", array.values.sizes().vec()},
                              {"chunks", pieces.front().sizes().vec()},
                              {"dtype", array.values.scalar_type() == at::kFloat ? "<f4" : "<f8"},
                              {"compressor", {{"id", "blosc"}}},
                              {"fill_value", "NaN"}};
    all[name + "/.zattrs"] = array.attributes;
    all[name + "/.zattrs"]["_ARRAY_DIMENSIONS"] = array.dimensions;
    for (size_t i = 0; i < pieces.size(); ++i) {
      const auto values = pieces[i].contiguous();
      std::string chunk(values.nbytes() + BLOSC_MAX_OVERHEAD, '\0');
      // numcodecs' defaults. With two threads the blocks can come out in any order.
      chunk.resize(blosc_compress_ctx(5, BLOSC_SHUFFLE, values.itemsize(), values.nbytes(),
                                      values.data_ptr(), chunk.data(), chunk.size(), "lz4", 0, 2));
      auto key = std::to_string(i);
      for (int64_t axis = 1; axis < values.dim(); ++axis) key += ".0";
      io::write_text(path / name / key, chunk);
    }
  }
  for (const auto& [key, document] : all.items()) io::write_text(path / key, document.dump());
  io::write_text(path / ".zmetadata", nlohmann::json{{"metadata", all}}.dump());
}

DataOptions only(const std::string& variable, const std::string& files) {
  return {.files = {files}, .layout = {{variable}, {}, {}, {}}, .patch = 1};
}

std::vector<float> corner(const Dataset& dataset) {
  const auto values = dataset.read(dataset.times()).flatten(1).select(1, 0).contiguous();
  return {values.data_ptr<float>(), values.data_ptr<float>() + values.numel()};
}

}  // namespace australis::data
