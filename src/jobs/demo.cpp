#include <spdlog/spdlog.h>

#include "australis/config/built_in.h"
#include "australis/data/dataset_file.h"
#include "australis/io/files.h"
#include "australis/simulate/atmosphere.h"
#include "jobs/jobs.h"

namespace australis::jobs {
namespace {

namespace fs = std::filesystem;

constexpr double kSpacing = 0.25;
constexpr simulate::Flow kPretrainingFlow{.direction = 0, .drift = 4};
constexpr simulate::Flow kRegionalFlow{.direction = 60, .drift = 4};
constexpr Box kPretrainingBox{.north = 45, .south = 37.25, .west = 160, .east = 167.75};

constexpr auto kNotice =
    "The weather is simulated, and so is the difference that fine-tuning adapts to: the region's "
    "flow is turned against the one in pretraining. These scores say nothing about real weather.";

// A folder that the demo has written to holds its simulated weather.
void refuse_other_runs(const config::Config& config) {
  if (fs::exists(config.data.files.front())) return;
  for (const auto* name :
       {"adapter", "forecasts", "metrics.csv", "scores.csv", "scorecard.html", "resolved"}) {
    if (!fs::exists(config.output_dir / name)) continue;
    fail<ConfigError>("{} holds {} from a run that was not the demo. Give another folder to --out.",
                      config.output_dir.string(), name);
  }
}

void simulate_region(const config::Config& config) {
  const Hours step = model::preset(config.model.preset).step;
  const auto& train = config.train;
  const auto validation = train.validation.value_or(train.period);
  const auto first =
      std::min({train.period.first, validation.first, config.forecast.period.first - step});
  const auto last = std::max({train.period.last, validation.last,
                              config.forecast.period.last + config.forecast.steps * step});
  const auto weather =
      simulate::atmosphere({.grid = Grid::regular(*config.data.region, kSpacing),
                            .layout = config.data.layout,
                            .period = {std::chrono::floor<std::chrono::days>(first), last},
                            .seed = config.seed,
                            .flow = kRegionalFlow});
  data::write_dataset(config.data.files.front(), *weather, weather->times(),
                      {{"comment", "Simulated by `australis demo`. This is not real weather."}});
}

void pretrain(const config::Config& config) {
  const auto period = parse_period("2010-01-01", "2010-12-31");
  const auto frames = std::make_shared<forecast::Frames>(
      simulate::atmosphere({.grid = Grid::regular(kPretrainingBox, kSpacing),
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

}  // namespace

DemoResult run_demo(const config::Config& config) {
  if (config.name != "demo")
    fail<ConfigError>(
        "{}: expected the demo's configuration. Make it with Experiment::demo_config.",
        config.name);
  prepare_compute(config);
  refuse_other_runs(config);
  RunFolder folder(config.output_dir);
  folder.claim("demo", {{fs::path(config.data.files.front()).filename()},
                        {config.model.checkpoint.filename()}});
  spdlog::info("1 of 5: simulating the weather over South Africa.");
  simulate_region(config);
  if (const auto copy = folder.path() / "demo.yaml"; !fs::exists(copy)) {
    io::write_text(copy, config::built_in_config("demo").text);
  }
  spdlog::info("2 of 5: pretraining a tiny Aurora on simulated weather over the North Pacific.");
  pretrain(config);
  folder.seal("demo");
  spdlog::info("3 of 5: fine-tuning it for South Africa, as `australis train` does.");
  DemoResult result{run_train(config, folder, Experiment::Earlier::overwrite)};
  spdlog::info("4 of 5: forecasting held-out dates, as `australis forecast` does.");
  result.forecasts = run_forecast(config, folder);
  spdlog::info("5 of 5: scoring them, as `australis score` does.");
  result.scored = run_score(config, folder, kNotice);
  return result;
}

}  // namespace australis::jobs

namespace australis {

config::Config Experiment::demo_config(const std::filesystem::path& folder,
                                       const std::vector<std::string>& overrides) {
  for (const auto& text : overrides) {
    if (text.starts_with("data") || text.starts_with("model") || text.starts_with("output_dir")) {
      fail<ConfigError>(
          "The demo makes its own data and model, in the folder that --out names, so it cannot "
          "take {}. For yours, see `australis init`.",
          text);
    }
  }
  return config::load_config({"demo", std::string(config::built_in_config("demo").text),
                              std::filesystem::absolute(folder)},
                             overrides);
}

}  // namespace australis
