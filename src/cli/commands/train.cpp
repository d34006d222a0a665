#include "cli/command.h"
#include "cli/commands/jobs.h"

namespace australis::cli {
namespace {

namespace fs = std::filesystem;

void refuse_earlier_run(const fs::path& folder) {
  const auto adapter = folder / "adapter";
  if (!fs::exists(adapter) || fs::is_empty(adapter)) return;
  fail<ConfigError>(
      "{} holds an earlier run. Set output_dir to another folder, or add --overwrite "
      "to replace it.",
      adapter.string());
}

void execute(const Call& call) {
  const auto config = load_config(call);
  config.require("data.files");
  config.require("train.period");
  prepare_compute(config);
  const OutputFolder folder(config.output_dir);
  if (!call.has("--overwrite")) refuse_earlier_run(folder.path());
  run_train(config, folder);
}

}  // namespace

void run_train(const Config& config, const OutputFolder& folder) {
  auto [compute, model, frames] = load_inputs(config, AdapterChoice::fresh);
  folder.record("train", config, describe_weights(config, model, AdapterChoice::fresh));
  const auto result = train::train(model, frames, compute, config.train);
  fmt::print("Trained for {} steps, to a loss of {:.4g}.\n", result.steps, result.final_loss);
  if (result.initial_validation_loss && result.best_validation_loss) {
    fmt::print("Validation loss: {:.4g} before training, {:.4g} at best.\n",
               *result.initial_validation_loss, *result.best_validation_loss);
  }
  fmt::print("Adapter: {}\n", (folder.path() / "adapter").string());
}

Command train_command() {
  return {.name = "train",
          .summary = "Fine-tune, and save the adapter",
          .options = {kConfigOption, {"--overwrite", "Replace an earlier run in output_dir"}},
          .examples = {"australis train run.yaml",
                       "australis train run.yaml train.epochs=3 lora.rank=8 output_dir=runs/r8",
                       "australis train run.yaml lora=none train.learning_rate=1e-4"},
          .run = execute};
}

}  // namespace australis::cli
