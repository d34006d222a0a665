#include "download/states.h"

#include <ATen/ATen.h>

#include <algorithm>

namespace australis::download {

data::DataOptions reading(std::vector<std::string> files, const Selection& selection) {
  data::DataOptions options{.files = std::move(files),
                            .layout = selection.layout,
                            .grid = selection.grid,
                            .accumulation = selection.accumulation};
  options.layout.statics.clear();
  return options;
}

data::DataOptions reading_statics(std::vector<std::string> files, const Selection& selection) {
  auto options = reading(std::move(files), selection);
  options.layout = {.surface = {}, .upper_air = {}, .levels = {}};
  return options;
}

std::vector<std::string> files_in(const std::filesystem::path& folder, std::string_view extension) {
  std::vector<std::string> files;
  if (!exists(folder)) return files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == extension) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

bool has_precipitation(const Selection& selection) {
  return std::ranges::count(selection.layout.surface, kPrecipitation) > 0;
}

Selection without_precipitation(Selection selection) {
  std::erase(selection.layout.surface, kPrecipitation);
  return selection;
}

Selection only_precipitation(Selection selection) {
  selection.layout = {{std::string(kPrecipitation)}, {}, {}, {}};
  return selection;
}

at::Tensor insert_precipitation(const Selection& selection, const at::Tensor& states,
                                const at::Tensor& precipitation) {
  const auto& surface = selection.layout.surface;
  const auto channel = std::ranges::find(surface, kPrecipitation) - surface.begin();
  return at::cat({states.slice(1, 0, channel), precipitation, states.slice(1, channel)}, 1);
}

std::shared_ptr<data::Dataset> dataset_of(const Selection& selection, std::vector<Time> times,
                                          const at::Tensor& states, const at::Tensor& statics) {
  auto layout = selection.layout;
  if (!statics.defined()) layout.statics.clear();
  return data::in_memory({.grid = selection.grid,
                          .layout = layout,
                          .times = std::move(times),
                          .values = states,
                          .statics = statics,
                          .accumulation = selection.accumulation});
}

}  // namespace australis::download
