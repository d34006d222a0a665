#include <spdlog/spdlog.h>

#include "cli/command.h"
#include "cli/inputs.h"

namespace australis::cli {
namespace {

void explain_what_is_lost(const model::Adapter& adapter) {
  if (const int64_t width = adapter.provenance.boundary_width; width > 0) {
    spdlog::warn("The checkpoint needs boundary.width: {}. Python Aurora has no boundaries.",
                 width);
  }
  for (const auto& [name, added] : adapter.added_variables) {
    spdlog::warn(
        "The checkpoint holds the embedding and head of '{0}', which only Python Aurora can load. "
        "Add '{0}' to surf_vars, set its location to {1} and its scale "
        "to {2} "
        "in aurora.normalisation, and give it {3}.",
        name, added.statistics.location, added.statistics.scale,
        added.log_unit > 0 ? fmt::format("log1p({} / {})", name, added.log_unit)
                           : "physical values");
  }
}

void merge(const Call& call) {
  const auto config = load_config(call);
  const std::filesystem::path out = call["--out"];
  if (!out.has_filename() || std::filesystem::is_directory(out)) {
    fail<ConfigError>("--out: expected a file's name, but found the folder '{}'.", out.string());
  }
  if (std::filesystem::exists(out) && !call.has("--overwrite")) {
    fail<ConfigError>("{} exists. Choose another name, or add --overwrite to replace it.",
                      out.string());
  }
  prepare_compute(config);
  const auto model = load_tuned(config.model, config.seed, config.adapter);
  if (!model.wrap_longitude) {
    spdlog::warn("The checkpoint needs model.wrap_longitude: false. Python Aurora always wraps.");
  }
  if (model.adapter) explain_what_is_lost(*model.adapter);
  model::save_merged(out, model);
  fmt::print("{}\n", out.string());
}

}  // namespace

Command merge_command() {
  return {.name = "merge",
          .summary = "Write base plus adapter as one checkpoint that Python Aurora loads",
          .options = {kConfigOption,
                      {"--out", "A torch.save archive, or safetensors if named so", "FILE", true},
                      {"--overwrite", "Replace the file if it exists"}},
          .examples = {"australis merge run.yaml --out south-africa.ckpt",
                       "australis merge run.yaml --out south-africa.safetensors"},
          .run = merge};
}

}  // namespace australis::cli
