#pragma once

#include <ATen/ATen.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "australis/data/dataset.h"
#include "support/support.h"

namespace australis::data {

using australis::testing::FailsWith;
using australis::testing::TemporaryFolder;

struct SampleArray {
  std::vector<std::string> dimensions;
  at::Tensor values;
  nlohmann::json attributes = nlohmann::json::object();
};

/// The arrays of a file, by name. In NetCDF, the attributes under the empty name are the file's.
using Sample = std::map<std::string, SampleArray>;

inline const Time kNewYear = parse_time("2020-01-01");

/// Coordinates for 3 by 4 cells, at these hours after kNewYear.
Sample coordinates(const std::vector<double>& hours);
/// The same, with a surface variable that is constant at each time.
Sample surface(const std::string& name, const std::vector<double>& hours,
               const std::vector<float>& values,
               const nlohmann::json& attributes = nlohmann::json::object());

/// Gives each time the bounds from `before` hours before it to `after` hours after.
Sample with_bounds(Sample sample, double before, double after);

/// A folder for files, and ways to read one variable from all of them.
class Files : public ::testing::Test {
 protected:
  DataOptions options(const std::string& variable = "2t") const;
  std::vector<float> read(const std::string& variable = "2t") const;
  void write(const Sample& sample, const std::string& name = "a.nc") const;

  TemporaryFolder folder;
};

enum class Storage { classic, contiguous, deflated };

void write_netcdf(const std::filesystem::path& path, const Sample& sample,
                  Storage storage = Storage::deflated);
/// Version 2, consolidated. Arrays of three or more axes have a Blosc chunk for each time.
void write_zarr(const std::filesystem::path& path, const Sample& sample);

/// One surface variable, no static fields, and the grid as it is.
DataOptions only(const std::string& variable, const std::string& files);

/// The first cell of the first channel, at every time.
std::vector<float> corner(const Dataset& dataset);

}  // namespace australis::data
