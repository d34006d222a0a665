#include "australis/core/table.h"
#include "australis/report/learning_curves.h"
#include "australis/weights/hash.h"
#include "jobs/jobs.h"

namespace australis::jobs {
namespace {

constexpr const char* kPage = "stations.html";

Provenance provenance_of(const config::Config& config, const stations::StationOptions& options) {
  Provenance provenance;
  for (const auto& [key, value] : config.resolved) {
    if (key == "seed" || key.starts_with("stations.")) provenance.inputs[key] = value;
  }
  for (const auto& [key, file] : {std::pair("stations.file", options.table.file),
                                  {"stations.model", options.model},
                                  {"stations.source.file", options.source.table.file},
                                  {"stations.source.model", options.source.model}}) {
    if (std::filesystem::is_regular_file(file))
      provenance.inputs[key] = weights::sha256_of_file(file);
  }
  return provenance;
}

// It is a job of its own in the folder, so the model and the scores beside it stay as they are.
Classified predict_tomorrow(const config::Config& config) {
  constexpr const char* kJob = "stations-tomorrow";
  auto options = config.stations;
  options.output_dir = config.output_dir;
  RunFolder folder(config.output_dir);
  options.before_writing = [&] {
    folder.claim(kJob, {{stations::kTomorrowFile}}, provenance_of(config, options));
  };
  const auto table = stations::predict_tomorrow(options);
  folder.seal(kJob);
  folder.record(kJob, config, {});
  return {.summary = aligned(table)};
}

}  // namespace

Classified run_stations(const config::Config& config) {
  config.require("stations.file");
  if (!config.stations.model.empty()) return predict_tomorrow(config);
  config.require("stations.label");
  auto options = config.stations;
  if (options.transfer && options.source.model.empty() && options.source.table.file.empty()) {
    config.require("stations.targets");
  }
  if (options.seeds.empty()) options.seeds = {config.seed};
  options.output_dir = config.output_dir;
  Context::current().use_memory_pool();
  RunFolder folder(config.output_dir);
  options.before_writing = [&] {
    std::vector<RunFolder::Output> outputs{{kPage}};
    for (const auto* name : stations::kOutputFiles) outputs.push_back({name});
    folder.claim("stations", outputs, provenance_of(config, options));
  };
  const auto result = stations::run_stations(options);
  report::write_learning_curves(folder.path() / kPage, options, result);
  folder.seal("stations");
  folder.record("stations", config, {});
  return {result, aligned(stations::summary_rows(result))};
}

}  // namespace australis::jobs
