// Stands in for the classifier in a build without it.
#include "australis/core/error.h"
#include "australis/stations/stations.h"

namespace australis::stations {
namespace {

[[noreturn]] void refuse(const StationOptions& options) {
  fail(
      "Cannot read {}: this build has no station classifier. Install utf8proc, and configure with "
      "-DAUSTRALIS_STATIONS=ON.",
      options.table.file.string());
}

}  // namespace

bool reads_csv() { return false; }

StationResult run_stations(const StationOptions& options) { refuse(options); }

std::vector<std::vector<std::string>> predict_tomorrow(const StationOptions& options) {
  refuse(options);
}

}  // namespace australis::stations
