#include <spdlog/spdlog.h>

#include "australis/parallel/ranks.h"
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

// The defaults under which runs of state format 1 began, where today's differ.
const std::map<std::string, std::string> kFirstFormatDefaults{{"model.wrap_longitude", "true"},
                                                              {"train.learning_rate", "0.0005"},
                                                              {"train.rollout_schedule", "[]"},
                                                              {"train.variable_weights", "{}"}};

// The configuration's settings, in the saved run's words wherever they mean the same run: a value
// that the run chose for itself, as in its resolved file, or a default that has changed since.
std::map<std::string, std::string> settings_to_resume(const Config& config,
                                                      const train::SavedRun& saved) {
  auto settings = training_settings(config);
  auto chosen = saved.recipe ? recipe_keys(*saved.recipe) : decltype(settings)();
  if (saved.first_format == 1) chosen["train.validation"] = "none";
  for (auto& [key, value] : settings) {
    if (!saved.settings.contains(key)) continue;
    const auto& then = saved.settings.at(key);
    const bool as_chosen = chosen.contains(key) && chosen.at(key) == value &&
                           (key != "train.validation" || then == "null");
    const bool former_default = saved.first_format == 1 && kFirstFormatDefaults.contains(key) &&
                                kFirstFormatDefaults.at(key) == then;
    const bool inherited = former_default || key == "model.wrap_longitude";
    if (as_chosen || (inherited && !config.given.contains(key))) value = then;
  }
  return settings;
}

void print_result(const train::TrainResult& result, const Config& config) {
  if (result.resumed_from) fmt::print("Resumed from step {}.\n", *result.resumed_from);
  if (const auto& selection = config.train.selection) {
    fmt::print("Chose {} starts by {} in {:.2f} s: {}\n", result.samples,
               to_string(selection->rule), result.selection_seconds,
               (config.output_dir / train::kSelectionFile).string());
  }
  fmt::print("Trained for {} steps, to a loss of {:.4g}.\n", result.steps, result.final_loss);
  if (!result.race.empty()) {
    fmt::print("Learning rate: {}, from a race of {}.\n", result.recipe.learning_rate,
               result.race.size());
  }
  if (result.initial_validation_loss) {
    fmt::print(
        "{}: {:.4g} before training, {:.4g} at best, on {} starts.\n",
        result.held_out ? "Validation loss" : "With no starts to hold out, the training loss",
        *result.initial_validation_loss, *result.best_validation_loss, result.validation_samples);
  }
  if (result.errors) {
    fmt::print("{}", result.errors->table());
    for (const auto& setback : result.errors->setbacks()) fmt::print("Note: {}.\n", setback);
  }
  fmt::print(
      "Adapter: {}{}\n", (config.output_dir / "adapter").string(),
      result.kept_starting_weights ? " (the starting weights, since nothing beat them)" : "");
}

void report_no_gain(const Config& config) {
  const auto text = fmt::format(
      "Training never beat the starting weights, so the adapter keeps them and changes nothing. {}",
      config.train.learning_rate ? "Lower train.learning_rate, or set it to auto."
                                 : "Train for longer, or on more data.");
  if (!config.train.validation) return spdlog::warn("{}", text);
  std::fflush(stdout);
  parallel::barrier();  // The first rank to fail ends them all.
  fail("{}", text);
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
    saved->require_same(settings_to_resume(config, *saved));
  } else if (!call.has("--overwrite")) {
    refuse_earlier_run(folder.path());
  }
  run_train(config, folder);
}

}  // namespace

void run_train(const Config& config, const OutputFolder& folder) {
  auto options = config.train;
  // Fetching the weights is no part of train.hours.
  if (!needs_download(config.model)) options.began = std::chrono::steady_clock::now();
  const auto saved = options.resume ? train::find_saved_run(folder.path()) : std::nullopt;
  auto own = for_training(config);
  if (saved && saved->settings.contains("model.wrap_longitude")) {
    own.model.wrap_longitude = saved->settings.at("model.wrap_longitude") == "true";
    own.model.wrap_given = true;
  }
  auto [compute, model, frames] = load_inputs(own, AdapterChoice::fresh);
  auto record =
      config.with_resolved({{"model.wrap_longitude", fmt::format("{}", model.wrap_longitude)}});
  options.settings = saved ? settings_to_resume(config, *saved) : training_settings(record);
  if (saved && saved->first_format == 1 && !options.validation)
    record = record.with_resolved({{"train.validation", "none"}});

  auto facts = describe_weights(config, model, AdapterChoice::fresh);
  if (options.hours)
    facts.emplace_back("train.hours, which the steps below replace",
                       fmt::format("{}", *options.hours));
  if (!saved) options.before_writing = [&] { folder.record("train", record, facts); };
  options.on_recipe = [&](const train::Recipe& recipe) {
    folder.record("train", record.with_resolved(recipe_keys(recipe)), facts);
  };
  options.stop_on_signal = true;
  const auto result = train::train(model, frames, compute, options);
  print_result(result, config);
  if (result.kept_starting_weights) report_no_gain(config);
}

Command train_command() {
  return {.name = "train",
          .summary = "Fine-tune, and save the adapter",
          .options = {kConfigOption,
                      {"--resume", "Go on from the saved state, or start afresh if there is none"},
                      {"--overwrite", "Replace an earlier run in output_dir"}},
          .examples = {"australis train run.yaml", "australis train run.yaml --resume",
                       "australis train run.yaml train.epochs=3 lora.rank=8 output_dir=runs/r8",
                       "australis train run.yaml lora=none train.hours=2"},
          .run = execute,
          .shared_by_ranks = true};
}

}  // namespace australis::cli
