#include "australis/core/error.h"
#include "data/formats.h"

namespace australis::data {

Fields grib_fields(const std::shared_ptr<const LocalFile>& file) {
  fail(
      "{} is GRIB, but this build has no ecCodes. Convert it to NetCDF, or install ecCodes "
      "and build with -DAUSTRALIS_GRIB=ON.",
      file->label());
}

}  // namespace australis::data
