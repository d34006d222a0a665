// Stands in for the reader in a build without it.
#include "australis/core/error.h"
#include "australis/observations/station_file.h"

namespace australis::observations {

StationFile::StationFile(const Table& table) {
  fail(
      "Cannot read {}: this build has no CSV reader. Install utf8proc, and configure with "
      "-DAUSTRALIS_STATIONS=ON.",
      table.file.string());
}

}  // namespace australis::observations
