#pragma once

#include "australis/jobs/experiment.h"
#include "jobs/run_folder.h"

/// The work behind each method of Experiment, in the current Context.
namespace australis::jobs {

Trained run_train(const config::Config& config, RunFolder& folder, Experiment::Earlier earlier);
std::vector<std::filesystem::path> run_forecast(const config::Config& config, RunFolder& folder);
/// `notice` is shown at the top of the scorecard.
Scored run_score(const config::Config& config, RunFolder& folder, const std::string& notice = {});
Checked run_check(const config::Config& config,
                  const std::function<void(const Finding&)>& on_finding);
DownloadPlan run_download(const config::Config& config,
                          const std::function<bool(const DownloadPlan&)>& approve);
void run_merge(const config::Config& config, const std::filesystem::path& file, bool overwrite);
Classified run_stations(const config::Config& config);
DemoResult run_demo(const config::Config& config);

}  // namespace australis::jobs
