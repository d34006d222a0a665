#include <spdlog/spdlog.h>

#include "australis/data/forecast_file.h"
#include "australis/parallel/ranks.h"
#include "australis/weights/hash.h"
#include "cli/command.h"
#include "cli/commands/jobs.h"
#include "cli/fetching.h"

namespace australis::cli {
namespace {

namespace fs = std::filesystem;

// The attribute that tells a rerun from another experiment.
constexpr auto kExperiment = "experiment_id";

std::string experiment_id(const Config& config, const model::Model& model,
                          const data::Attributes& attributes, const forecast::Frames& frames) {
  const auto& dataset = frames.dataset();
  auto text = fmt::format("{} {} {} {} {} {}", attributes.at("base_fingerprint"),
                          model.wrap_longitude, config.forecast.steps, config.source,
                          to_string(dataset.grid()), frames.boundary().description());
  // The second keeps a morning's own forecast from a later hindcast of that day.
  for (const auto* name : {"adapter_sha256", "initial_state"}) {
    if (attributes.contains(name)) text += attributes.at(name);
  }
  for (const auto& channel : dataset.layout().channels()) text += to_string(channel);
  return weights::sha256(text).substr(0, 12);
}

std::string experiment_of(const fs::path& file) {
  try {
    const auto id = data::read_attributes(file)[kExperiment];
    if (!id.empty() && id.find_first_not_of("0123456789abcdef") == std::string::npos) return id;
  } catch (const Error& error) {
    spdlog::debug("{}", error.what());
  }
  return weights::sha256_of_file(file).substr(0, 12);
}

// A rerun replaces its own files, and keeps those of other experiments.
void set_aside_other_experiments(const forecast::ForecastOptions& options,
                                 const data::Dataset& dataset) {
  std::map<fs::path, int64_t> moved;
  for (const Time start : dataset.times()) {
    const auto file = options.folder / (to_string(start) + ".nc");
    if (!options.period.contains(start) || !fs::exists(file)) continue;
    const auto id = experiment_of(file);
    if (id == options.attributes.at(kExperiment)) continue;
    const auto aside = options.folder.parent_path() / "earlier-forecasts" / id;
    fs::create_directories(aside);
    fs::rename(file, aside / file.filename());
    ++moved[aside];
  }
  for (const auto& [aside, count] : moved) {
    spdlog::warn("Moved {} forecasts of another experiment to {}.", count, aside.string());
  }
}

void execute(const Call& call) {
  const auto config = load_config(call);
  if (!config.latest) {
    config.require("data.files");
    config.require("forecast.period");
  }
  if (config.latest && parallel::place().size > 1) {
    fail<ConfigError>(
        "forecast.period: latest is one start, which ranks cannot share. Start one process.");
  }
  prepare_compute(config);
  const OutputFolder folder(config.output_dir);
  run_forecast(config.latest ? with_latest_run(config) : config, folder);
}

}  // namespace

void run_forecast(const Config& config, const OutputFolder& folder) {
  const auto [compute, model, frames] = load_inputs(config, AdapterChoice::saved);
  const auto facts = describe_weights(config, model, AdapterChoice::saved);
  auto options = config.forecast;
  options.attributes.insert(facts.begin(), facts.end());
  // Forecasts are passed on to others, who have no use for the user's folders.
  for (const auto* path : {"checkpoint", "adapter"}) {
    options.attributes[path] = fs::path(options.attributes[path]).filename();
  }
  options.attributes[kExperiment] = experiment_id(config, model, options.attributes, *frames);
  options.before_writing = [&] {
    folder.record(
        "forecast",
        config.with_resolved({{"model.wrap_longitude", fmt::format("{}", model.wrap_longitude)}}),
        facts);
    if (parallel::is_first()) set_aside_other_experiments(options, frames->dataset());
    parallel::barrier();
  };
  forecast::Forecaster forecaster(model, frames, compute, options.period.first);
  const auto paths = forecast::write_forecasts(forecaster, options);
  fmt::print("Forecasts: {}{}\n", paths.front().string(),
             paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : "");
}

Command forecast_command() {
  return {.name = "forecast",
          .summary = "Write one NetCDF forecast per start",
          .options = {kConfigOption},
          .examples = {"australis forecast run.yaml",
                       "australis forecast run.yaml forecast.period=2022-04-10T12 forecast.steps=4",
                       "australis forecast run.yaml forecast.period=latest",
                       "australis forecast run.yaml forecast.adapter=none output_dir=runs/base"},
          .run = execute,
          .shared_by_ranks = true};
}

}  // namespace australis::cli
