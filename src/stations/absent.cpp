// Stands in for the classifier in a build without it.
#include "australis/core/error.h"
#include "australis/stations/stations.h"

namespace australis::stations {

bool reads_csv() { return false; }

StationResult run_stations(const StationOptions& options) {
  fail(
      "Cannot read {}: this build has no CSV reader. Install utf8proc, and "
      "configure with -DAUSTRALIS_STATIONS=ON.",
      options.table.file.string());
}

}  // namespace australis::stations
