#include "download/states.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "australis/core/variables.h"

namespace australis::download {
namespace {

bool accumulates(const std::string& name) { return variable(name).accumulates; }

}  // namespace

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

bool has_accumulations(const Subset& subset) {
  return std::ranges::any_of(subset.layout.surface, accumulates);
}

Subset without_accumulations(Subset subset) {
  std::erase_if(subset.layout.surface, accumulates);
  return subset;
}

Subset only_accumulations(Subset subset) {
  std::erase_if(subset.layout.surface, std::not_fn(accumulates));
  subset.layout = {subset.layout.surface, {}, {}, {}};
  return subset;
}

at::Tensor join_accumulations(const Subset& subset, const at::Tensor& states,
                              const at::Tensor& accumulations) {
  auto joined = without_accumulations(subset).layout;
  const auto instants = std::ssize(joined.surface);
  std::ranges::copy(only_accumulations(subset).layout.surface, std::back_inserter(joined.surface));
  return at::cat({states.slice(1, 0, instants), accumulations, states.slice(1, instants)}, 1)
      .index_select(1, at::tensor(joined.positions_of(subset.layout)));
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
