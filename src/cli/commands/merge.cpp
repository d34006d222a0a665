#include <spdlog/spdlog.h>

#include "cli/command.h"
#include "cli/inputs.h"

namespace australis::cli {
namespace {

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
    spdlog::warn(
        "A checkpoint cannot record model.wrap_longitude: false. Set that key wherever "
        "you use it. Python Aurora always wraps.");
  }
  const auto merged = model::merged_parameters(model);
  if (out.extension() == ".safetensors") {
    weights::write_safetensors(out, {merged, {{"format", "pt"}}});
  } else {
    weights::write_torch_archive(out, merged);
  }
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
