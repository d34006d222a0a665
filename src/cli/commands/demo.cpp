#include <spdlog/spdlog.h>

#include "australis/core/files.h"
#include "australis/data/dataset_file.h"
#include "australis/data/simulated.h"
#include "cli/built_in.h"
#include "cli/command.h"
#include "cli/commands/jobs.h"

namespace australis::cli {
namespace {

namespace fs = std::filesystem;

constexpr double kSpacing = 0.25;
constexpr data::Flow kPretrainingFlow{.direction = 0, .drift = 4};
constexpr data::Flow kRegionalFlow{.direction = 60, .drift = 4};
constexpr Box kPretrainingBox{.north = 45, .south = 37.25, .west = 160, .east = 167.75};

constexpr auto kNotice =
    "The weather is simulated, and so is the difference that fine-tuning adapts to: the region's "
    "flow is turned against the one in pretraining. These scores say nothing about real weather.";

Config load_demo_config(const fs::path& out, const std::vector<std::string>& overrides) {
  for (const auto& text : overrides) {
    if (text.starts_with("data") || text.starts_with("model") || text.starts_with("output_dir")) {
      fail<ConfigError>(
          "The demo makes its own data and model, in the folder that --out names, so it cannot "
          "take {}. For yours, see `australis init`.",
          text);
    }
  }
  return load_config({"demo", std::string(built_in_config("demo").text), fs::absolute(out)},
                     overrides);
}

// A folder that the demo has written to holds its simulated weather.
void refuse_other_runs(const Config& config) {
  if (fs::exists(config.data.files.front())) return;
  for (const auto* name :
       {"adapter", "forecasts", "metrics.csv", "scores.csv", "scorecard.html", "resolved"}) {
    if (!fs::exists(config.output_dir / name)) continue;
    fail<ConfigError>("{} holds {} from a run that was not the demo. Give another folder to --out.",
                      config.output_dir.string(), name);
  }
}

void simulate_region(const Config& config) {
  const Hours step = model::preset(config.model.preset).step;
  const auto& train = config.train;
  const auto validation = train.validation.value_or(train.period);
  const auto first =
      std::min({train.period.first, validation.first, config.forecast.period.first - step});
  const auto last = std::max({train.period.last, validation.last,
                              config.forecast.period.last + config.forecast.steps * step});
  const auto weather =
      data::simulate({.grid = Grid::regular(*config.data.region, kSpacing),
                      .layout = config.data.layout,
                      .period = {std::chrono::floor<std::chrono::days>(first), last},
                      .seed = config.seed,
                      .flow = kRegionalFlow});
  data::write_dataset(config.data.files.front(), *weather, weather->times(),
                      {{"comment", "Simulated by `australis demo`. This is not real weather."}});
}

void pretrain(const Config& config) {
  const auto period = parse_period("2010-01-01", "2010-12-31");
  const auto frames = std::make_shared<forecast::Frames>(
      data::simulate({.grid = Grid::regular(kPretrainingBox, kSpacing),
                      .layout = config.data.layout,
                      .period = period,
                      .seed = ~config.seed,
                      .flow = kPretrainingFlow}));
  auto model = model::fresh_model(model::preset(config.model.preset), config.seed);
  // All but the position, scale and absolute-time embeddings, which would learn one box by heart.
  model.adapter = model::new_adapter(
      model,
      {.targets = {},
       .trained = {"encoder.surf_*", "encoder.atmos_*", "encoder.lead_time_embed",
                   "encoder.level_agg.*", "backbone", "decoder.*"}},
      config.seed);
  train::train(model, frames, prepare_compute(config),
               {.period = period,
                .hold_out = false,
                .rollout_steps = 1,
                .batch_size = 2,
                .max_steps = 1800,
                .learning_rate = 3e-3,
                .seed = config.seed});
  weights::write_safetensors(config.model.checkpoint, {model::merged_parameters(model)});
}

void demo(const Call& call) {
  const auto config =
      load_demo_config(call.has("--out") ? call["--out"] : "runs/demo", call.overrides);
  prepare_compute(config);
  refuse_other_runs(config);
  const OutputFolder folder(config.output_dir);
  spdlog::info("1 of 5: simulating the weather over South Africa.");
  simulate_region(config);
  if (const auto copy = folder.path() / "demo.yaml"; !fs::exists(copy)) {
    write_text(copy, built_in_config("demo").text);
  }
  spdlog::info("2 of 5: pretraining a tiny Aurora on simulated weather over the North Pacific.");
  pretrain(config);
  spdlog::info("3 of 5: fine-tuning it for South Africa, as `australis train` does.");
  run_train(config, folder);
  spdlog::info("4 of 5: forecasting held-out dates, as `australis forecast` does.");
  run_forecast(config, folder);
  spdlog::info("5 of 5: scoring them, as `australis score` does.");
  run_score(config, folder, kNotice);
  fmt::print("\n{}\n", kNotice);
}

}  // namespace

Command demo_command() {
  return {.name = "demo",
          .summary = "Simulate weather, pretrain a tiny model, then train, forecast and score",
          .options = {{"--out", "Where everything goes; runs/demo by default", "DIR"}},
          .examples = {"australis demo", "australis demo --out /tmp/demo seed=1 lora.rank=4"},
          .run = demo};
}

}  // namespace australis::cli
