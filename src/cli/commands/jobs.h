#pragma once

#include "cli/output_folder.h"

namespace australis::cli {

// The work of three commands, which the demo runs too. Each prints its result.

void run_train(const Config& config, const OutputFolder& folder);
void run_forecast(const Config& config, const OutputFolder& folder);
/// `notice` is shown at the top of the scorecard.
void run_score(const Config& config, const OutputFolder& folder, const std::string& notice = {});

}  // namespace australis::cli
