#include "australis/core/error.h"
#include "stations/csv.h"

namespace australis::stations {

Csv read_csv(const std::filesystem::path& path, const std::string& /*date_column*/) {
  fail(
      "Cannot read {}: this build has no CSV reader. Install Arrow and libzip, and configure with "
      "-DAUSTRALIS_STATIONS=ON.",
      path.string());
}

}  // namespace australis::stations
