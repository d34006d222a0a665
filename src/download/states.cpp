#include "download/states.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "australis/core/variables.h"

namespace australis::download {

data::DataOptions reading(std::vector<std::string> files, const Subset& subset) {
  data::DataOptions options{.files = std::move(files),
                            .layout = subset.layout,
                            .grid = subset.grid,
                            .accumulation = subset.accumulation};
  options.layout.statics.clear();
  return options;
}

data::DataOptions reading_statics(std::vector<std::string> files, const Subset& subset) {
  auto options = reading(std::move(files), subset);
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

bool has_precipitation(const Subset& subset) {
  return std::ranges::count(subset.layout.surface, catalogue().precipitation().name) > 0;
}

Subset without_precipitation(Subset subset) {
  std::erase(subset.layout.surface, catalogue().precipitation().name);
  return subset;
}

Subset only_precipitation(Subset subset) {
  subset.layout = {{catalogue().precipitation().name}, {}, {}, {}};
  return subset;
}

at::Tensor insert_precipitation(const Subset& subset, const at::Tensor& states,
                                const at::Tensor& precipitation) {
  const auto& surface = subset.layout.surface;
  const auto channel =
      std::ranges::find(surface, catalogue().precipitation().name) - surface.begin();
  return at::cat({states.slice(1, 0, channel), precipitation, states.slice(1, channel)}, 1);
}

std::shared_ptr<data::Dataset> dataset_of(const Subset& subset, std::vector<Time> times,
                                          const at::Tensor& states, const at::Tensor& statics) {
  auto layout = subset.layout;
  if (!statics.defined()) layout.statics.clear();
  return data::in_memory({.grid = subset.grid,
                          .layout = layout,
                          .times = std::move(times),
                          .values = states,
                          .statics = statics,
                          .accumulation = subset.accumulation});
}

}  // namespace australis::download
