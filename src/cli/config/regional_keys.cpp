// The keys of boundaries, long roll-outs and the run state.
#include "cli/config/config.h"

namespace australis::cli {
namespace {

Form<std::vector<std::string>> driver() {
  const auto files = form::list_of(form::pattern());
  return {[files](const Value& value) {
            return value.is("analysis") ? std::vector<std::string>() : files.read(value);
          },
          [files](const std::vector<std::string>& list) {
            return list.empty() ? "analysis" : files.write(list);
          }};
}

Form<train::RolloutStage> stage() {
  return form::record<train::RolloutStage>([](Keys& keys, train::RolloutStage& stage) {
    keys.add("steps", stage.steps, form::integer(1)).required = true;
    keys.add("until", stage.until, form::positive(1)).required = true;
  });
}

// Paths are left out, so that a run can move: the trainer compares what is in the files.
bool decides_training(const std::string& key) {
  static const std::set<std::string> free{
      "model.checkpoint", "data.files",      "data.statics",     "data.source",
      "data.cache_gib",   "lora.start_from", "train.memory_gib", "train.save_seconds"};
  const auto section = key.substr(0, key.find('.'));
  static const std::set<std::string> deciding{"seed", "precision", "threads", "model",
                                              "data", "lora",      "train"};
  return key == "boundary.width" || (deciding.contains(section) && !free.contains(key));
}

}  // namespace

void declare_boundary_keys(Keys& keys, Config& config) {
  keys.add("boundary.width", config.boundary.width, form::integer(0, 1000),
           "Cells that a driver supplies at every step: around the region, or where the data ends, "
           "inside it. 0 is a bare crop.");
  keys.add(
      "boundary.driver", config.boundary.driver, driver(),
      "`analysis` for hindcasts, or global forecast files. Training always uses the analyses.");
}

void declare_long_run_keys(Keys& keys, train::TrainOptions& train) {
  keys.add(
      "train.rollout_schedule", train.rollout_schedule, form::list_of(stage(), 0),
      "Shorter roll-outs first, each until a share of the run, as in `[{steps: 1, until: 0.5}]`.");
  keys.add("train.replay_buffer", train.replay_buffer, form::integer(0, 1'000'000),
           "Forecasts kept under way, to train long leads one step at a time. Aurora kept 200.");
  keys.add("train.loss_units", train.loss_units,
           form::choice<train::LossUnits>({{"normalised", train::LossUnits::normalised},
                                           {"physical", train::LossUnits::physical}}),
           "`normalised`, or the study's `physical`, in which humidity counts for nothing.");
  keys.add("train.decay_per_epoch", train.decay_per_epoch, form::positive(1),
           "A factor on the learning rate after each epoch, in place of the cosine.");
  keys.add("train.patience", train.patience, form::integer(1),
           "Stop after this many epochs without a better validation loss.");
  keys.add("train.save_seconds", train.save_seconds, form::number(0),
           "Between saves of the run state. Default: 60, or more if saving would take over 2% of "
           "the run.");
}

void resolve_regional_keys(Config& config) {
  config.data.margin = config.boundary.width;
  if (config.boundary.width == 0 && !config.boundary.driver.empty()) {
    fail<ConfigError>(
        "{}: boundary.driver is given, but there is no ring to drive. Set boundary.width, "
        "such as 8.",
        config.name);
  }
  if (config.given.contains("boundary.driver")) config.require("boundary.width");
  std::error_code absent;
  if (std::filesystem::equivalent(config.lora.start_from, config.output_dir / "adapter", absent)) {
    fail<ConfigError>(
        "{}: lora.start_from is the adapter that this run would replace. Set output_dir to "
        "another folder.",
        config.name);
  }
}

std::map<std::string, std::string> training_settings(const Config& config) {
  std::map<std::string, std::string> settings;
  for (const auto& [key, value] : config.resolved) {
    if (decides_training(key)) settings[key] = value;
  }
  settings["lora.start_from"] = config.lora.start_from.empty() ? "unset" : "set";
  return settings;
}

}  // namespace australis::cli
