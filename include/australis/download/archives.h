#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "australis/download/services.h"

namespace australis::download {

/// A download that has been sized, but not begun. Running it again after any cut is safe.
struct Plan {
  std::string description;
  int64_t bytes = 0;  ///< About what is still to cross the network.
  std::function<void()> run;
};

enum class Provider { cds, weatherbench2_era5, weatherbench2_hres };

struct AnalysisOptions {
  Provider source = Provider::cds;
  std::filesystem::path folder;
  Subset subset;
  std::vector<Period> periods;
  Services services;
};

/// Plans to fill the folder with `static.nc` and one file a month, such as `2019-01.nc`, with the
/// states at 00, 06, 12 and 18 UTC. Only the times that it lacks are fetched. Fails if the folder
/// holds such files from another source, or without every cell and field that is asked for.
Plan plan_analyses(const AnalysisOptions& options);

struct HresForecastOptions {
  std::filesystem::path folder;
  Subset subset;
  Period starts;
  Hours step{6};
  int64_t steps = 8;
  Services services;
};

/// Plans one file, such as `2022-01-01T00.nc`, for each HRES run of 00 or 12 UTC in WeatherBench 2.
Plan plan_hres_forecasts(const HresForecastOptions& options);

}  // namespace australis::download
