#include "australis/score/score.h"

#include <spdlog/spdlog.h>

#include <future>

#include "australis/parallel/ranks.h"
#include "australis/report/scorecard.h"
#include "cli/command.h"
#include "cli/commands/jobs.h"
#include "cli/entrants.h"
#include "cli/version.h"

namespace australis::cli {
namespace {

using AllFrames = std::vector<std::shared_ptr<forecast::Frames>>;

void check_keys(const Config& config) {
  for (const auto& region : scored_regions(config)) region.second.require("data.files");
  config.require("forecast.period");
}

score::ScoreOptions score_options(const Config& config, at::Device device) {
  score::ScoreOptions options{.period = config.forecast.period,
                              .steps = config.forecast.steps,
                              .step = model::preset(config.model.preset).step,
                              .climatology = climatology_period(config),
                              .rain_thresholds = config.score.rain_thresholds,
                              .maps = config.score.maps,
                              .device = device,
                              .batch_size = config.forecast.batch_size,
                              .folder = config.output_dir / "sums"};
  if (config.score.map_lead_hours) options.map_lead = Hours(*config.score.map_lead_hours);
  return options;
}

// For a rerun on the demo's files, which would otherwise pass for real weather.
std::string simulation_notice(const Config& config) {
  auto first = data::read_attributes(config.data.files, 1);
  return !first.empty() && first[0]["comment"].starts_with("Simulated")
             ? "The weather is simulated."
             : "";
}

void execute(const Call& call) {
  const auto config = load_config(call);
  check_keys(config);
  prepare_compute(config);
  run_score(config, OutputFolder(config.output_dir), "");
}

}  // namespace

void run_score(const Config& config, const OutputFolder& folder, const std::string& notice) {
  const auto compute = prepare_compute(config);
  const auto regions = scored_regions(config);
  // All the regions are opened first, so that a fault in the last one shows at once.
  auto opening = std::async(std::launch::async, [&] {
    AllFrames all;
    for (const auto& region : regions) all.push_back(open_frames(region.second));
    return all;
  });
  AllFrames frames;
  if (Entrants::need_download(config)) frames = opening.get();
  const Entrants entrants(config);
  if (opening.valid()) frames = opening.get();
  spdlog::info("Scoring on {}.", to_string(compute));

  std::vector<score::RegionScores> scores;
  for (size_t i = 0; i < regions.size(); ++i) {
    const auto own = std::move(frames[i]);  // Its cache goes before the next region's fills.
    auto options = score_options(config, compute.device);
    options.where_possible = entrants.optional_sources(own);
    const auto parts = i == 0 ? scored_parts(config) : std::vector<score::Part>();
    std::ranges::move(score::score_with_parts(regions[i].first, parts, *own,
                                              entrants.sources(own, compute), options),
                      std::back_inserter(scores));
  }
  if (!parallel::is_first()) return;
  // Left unset, the wrapping is each model's own, which no one value would repeat.
  folder.record(
      "score",
      config.model.wrap_given ? config : config.with_resolved({{"model.wrap_longitude", "null"}}),
      entrants.weights());
  score::write_tables(folder.path(), scores);

  auto warning = notice.empty() ? simulation_notice(regions.front().second) : notice;
  if (entrants.any_random())
    warning += (warning.empty() ? "" : " ") + std::string("The base weights are random.");
  Facts facts;
  for (const auto& [name, own] : regions) {
    facts.emplace_back(regions.size() > 1 ? "Analyses for " + name : "Analyses",
                       file_names(own.data.files));
  }
  facts.emplace_back("Program", fmt::format("{}, on {}", program_version(), to_string(compute)));
  const auto page = folder.path() / "scorecard.html";
  report::write_scorecard(page, scores, {warning, facts, entrants.training_metrics()});
  fmt::print("{}{}\nScorecard: {}\n", score::summary(scores),
             notice.empty() && !warning.empty() ? warning + '\n' : "", page.string());
}

Command score_command() {
  return {.name = "score",
          .summary = "Score the model and its baselines, and write the scorecard",
          .options = {kConfigOption},
          .examples = {"australis score run.yaml",
                       "australis score run.yaml 'forecast.period=[2022-01-01, 2022-01-31]'"},
          .run = execute,
          .shared_by_ranks = true};
}

}  // namespace australis::cli
