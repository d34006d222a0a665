#include "cli/boundary.h"

#include <limits>

#include "australis/data/forecast_file.h"

namespace australis::cli {
namespace {

// Our own run on a larger grid may itself have had a ring of analyses.
bool holds_hindcasts(const std::vector<std::string>& files) {
  return std::ranges::any_of(data::read_attributes(files, std::numeric_limits<size_t>::max()),
                             [](data::Attributes attributes) {
                               return attributes["boundary"].find(forecast::kFutureAnalyses) !=
                                      std::string::npos;
                             });
}

}  // namespace

forecast::Boundary open_boundary(const Config& config, const data::Dataset& dataset) {
  const auto& [width, files] = config.boundary;
  if (files.empty()) return {.width = width};
  auto options = config.data;
  options.files = files;
  options.grid = dataset.grid();
  options.layout = dataset.layout();
  try {
    return {.width = width,
            .driver = data::open_forecasts(options),
            .driver_name = file_names(files),
            .driver_is_hindcast = holds_hindcasts(files)};
  } catch (const Error& error) {
    fail("boundary.driver must hold forecasts of all the data's fields on {}. {}",
         to_string(dataset.grid()), error.what());
  }
}

Config for_training(Config config) {
  config.boundary.driver.clear();
  return config;
}

}  // namespace australis::cli
