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

/// The arrays of a file, by name.
using Sample = std::map<std::string, SampleArray>;

inline const Time kNewYear = parse_time("2020-01-01");

/// Coordinates for 3 by 4 cells, at these hours after kNewYear.
Sample coordinates(const std::vector<double>& hours);
/// The same, with a surface variable that is constant at each time.
Sample surface(const std::string& name, const std::vector<double>& hours,
               const std::vector<float>& values,
               const nlohmann::json& attributes = nlohmann::json::object());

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
