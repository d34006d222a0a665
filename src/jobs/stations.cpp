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
                                  {"stations.source.file", options.source.table.file},
                                  {"stations.source.model", options.source.model}}) {
    if (std::filesystem::is_regular_file(file))
      provenance.inputs[key] = weights::sha256_of_file(file);
  }
  return provenance;
}

}  // namespace

Classified run_stations(const config::Config& config) {
  for (const auto* key : {"stations.file", "stations.label", "stations.test_from"}) {
    config.require(key);
  }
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
