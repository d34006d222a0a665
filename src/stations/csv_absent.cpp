#include "australis/core/error.h"
#include "australis/stations/stations.h"
#include "stations/csv.h"

namespace australis::stations {

bool reads_csv() { return false; }

Csv read_csv(const std::filesystem::path& path, const std::string& /*date_column*/) {
  fail(
      "Cannot read {}: this build has no CSV reader. Install Arrow and libzip, and configure with "
      "-DAUSTRALIS_STATIONS=ON.",
      path.string());
}

}  // namespace australis::stations
