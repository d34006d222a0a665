#include "australis/score/score.h"

#include "australis/data/regions.h"
#include "australis/report/scorecard.h"
#include "cli/command.h"
#include "cli/commands/jobs.h"

namespace australis::cli {
namespace {

std::string region_name(const Config& config) {
  for (const auto& [name, box] : data::named_regions()) {
    if (config.data.region == box) return std::string(name);
  }
  return "region";
}

score::Sources make_sources(const Config& config, const Inputs& inputs) {
  const auto source = [&](const std::string& name, const model::Model& model) {
    return score::model_source(
        name, model, inputs.frames, inputs.compute,
        {describe_checkpoint(config.model, config.seed), config.forecast.check});
  };
  const auto wanted = [&](const char* name) {
    return std::ranges::count(config.baselines, name) > 0;
  };
  auto base = inputs.model;
  base.adapter.reset();
  score::Sources sources;
  if (inputs.model.adapter) sources.push_back(source("finetuned", inputs.model));
  if (!inputs.model.adapter || wanted("pretrained")) sources.push_back(source("pretrained", base));
  if (wanted("persistence")) sources.push_back(score::persistence());
  return sources;
}

void execute(const Call& call) {
  const auto config = load_config(call);
  config.require("data.files");
  config.require("forecast.period");
  prepare_compute(config);
  run_score(config, OutputFolder(config.output_dir),
            config.model.checkpoint == "random" ? "The base weights are random." : "");
}

}  // namespace

void run_score(const Config& config, const OutputFolder& folder, const std::string& notice) {
  const auto inputs = load_inputs(config, AdapterChoice::saved);
  auto facts = describe_weights(config, inputs.model, AdapterChoice::saved);
  folder.record("score", config, facts);
  const std::vector regions{score::score_region(region_name(config), *inputs.frames,
                                                make_sources(config, inputs),
                                                {.period = config.forecast.period,
                                                 .steps = config.forecast.steps,
                                                 .step = inputs.model.preset.step,
                                                 .device = inputs.compute.device,
                                                 .batch_size = config.forecast.batch_size,
                                                 .folder = folder.path() / "sums"})};
  score::write_tables(folder.path(), regions);
  facts.emplace_back("data", config.train.data_description);
  facts.emplace_back("device", to_string(inputs.compute));
  const auto page = folder.path() / "scorecard.html";
  report::write_scorecard(page, regions, {notice, facts, folder.path() / "metrics.csv"});
  fmt::print("{}\nScorecard: {}\n", score::summary(regions), page.string());
}

Command score_command() {
  return {.name = "score",
          .summary = "Score the model and its baselines, and write the scorecard",
          .options = {kConfigOption},
          .examples = {"australis score run.yaml",
                       "australis score run.yaml 'forecast.period=[2022-01-01, 2022-01-31]'"},
          .run = execute};
}

}  // namespace australis::cli
