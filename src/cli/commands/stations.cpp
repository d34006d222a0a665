#include "australis/stations/stations.h"

#include <ATen/Parallel.h>

#include "australis/core/table.h"
#include "australis/report/learning_curves.h"
#include "cli/command.h"
#include "cli/output_folder.h"

namespace australis::cli {
namespace {

void execute(const Call& call) {
  const auto config = load_config(call);
  for (const auto* key : {"stations.file", "stations.label", "stations.test_from"}) {
    config.require(key);
  }
  auto options = config.stations;
  if (options.transfer && options.source.model.empty() && options.source.table.file.empty()) {
    config.require("stations.targets");
  }
  if (options.seeds.empty()) options.seeds = {config.seed};
  options.output_dir = config.output_dir;
  if (config.threads > 0) at::set_num_threads(static_cast<int>(config.threads));
  const OutputFolder folder(config.output_dir);
  const auto result = stations::run_stations(options);
  report::write_learning_curves(folder.path() / "stations.html", options, result);
  folder.record("stations", config, {});
  fmt::print("{}", aligned(stations::summary_rows(result)));
  if (result.test_days > 0) {
    fmt::print("Always giving the commonest answer has an accuracy of {:.4f}.\n",
               result.majority_accuracy);
  }
  fmt::print("Curves, model, predictions and days to label next: {}\n", folder.path().string());
}

}  // namespace

Command stations_command() {
  return {
      .name = "stations",
      .summary = "Train and evaluate the station classifier, by transfer active learning",
      .options = {kConfigOption},
      .examples = {"australis init stations > stations.yaml", "australis stations stations.yaml",
                   "australis stations stations.yaml stations.budget=0.1 "
                   "'stations.rules=[margin, random]'"},
      .run = execute};
}

}  // namespace australis::cli
