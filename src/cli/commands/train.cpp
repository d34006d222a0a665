#include "australis/train/saved_run.h"
#include "cli/boundary.h"
#include "cli/command.h"
#include "cli/commands/jobs.h"

namespace australis::cli {
namespace {

namespace fs = std::filesystem;

void refuse_earlier_run(const fs::path& folder) {
  if (const auto saved = train::find_saved_run(folder);
      saved && saved->step > 0 && !saved->finished) {
    fail<ConfigError>(
        "{} holds a run that stopped after step {}. Add --resume to go on, or --overwrite to start "
        "again.",
        folder.string(), saved->step);
  }
  const auto adapter = folder / "adapter";
  if (!fs::exists(adapter) || fs::is_empty(adapter)) return;
  fail<ConfigError>(
      "{} holds an earlier run. Set output_dir to another folder, or add --overwrite "
      "to replace it.",
      adapter.string());
}

void execute(const Call& call) {
  auto config = load_config(call);
  config.train.resume = call.has("--resume");
  if (config.train.resume && call.has("--overwrite"))
    fail<ConfigError>(
        "--resume goes on with a run, and --overwrite replaces it. Give one of them.");
  config.require("data.files");
  config.require("train.period");
  prepare_compute(config);
  const OutputFolder folder(config.output_dir);
  if (const auto saved =
          config.train.resume ? train::find_saved_run(folder.path()) : std::nullopt) {
    saved->require_same(training_settings(config));
  } else if (!call.has("--overwrite")) {
    refuse_earlier_run(folder.path());
  }
  run_train(config, folder);
}

}  // namespace

void run_train(const Config& config, const OutputFolder& folder) {
  auto [compute, model, frames] = load_inputs(for_training(config), AdapterChoice::fresh);
  auto options = config.train;
  // A resumed run keeps its first record.
  if (!options.resume || !fs::exists(folder.path() / train::kRunStateFile)) {
    options.before_writing = [&, facts = describe_weights(config, model, AdapterChoice::fresh)] {
      folder.record("train", config, facts);
    };
  }
  options.settings = training_settings(config);
  options.stop_on_signal = true;
  const auto result = train::train(model, frames, compute, options);
  if (result.resumed_from) fmt::print("Resumed from step {}.\n", *result.resumed_from);
  if (options.selection) {
    fmt::print("Chose {} starts by {} in {:.2f} s: {}\n", result.samples,
               to_string(options.selection->rule), result.selection_seconds,
               (folder.path() / train::kSelectionFile).string());
  }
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
          .options = {kConfigOption,
                      {"--resume", "Go on from the saved state, or start afresh if there is none"},
                      {"--overwrite", "Replace an earlier run in output_dir"}},
          .examples = {"australis train run.yaml", "australis train run.yaml --resume",
                       "australis train run.yaml train.epochs=3 lora.rank=8 output_dir=runs/r8",
                       "australis train run.yaml lora=none train.learning_rate=1e-4"},
          .run = execute,
          .shared_by_ranks = true};
}

}  // namespace australis::cli
