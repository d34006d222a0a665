#include "australis/core/error.h"
#include "formats/readers.h"

namespace australis::formats {

Fields grib_fields(const std::shared_ptr<const io::LocalFile>& file) {
  fail(
      "{} is GRIB, but this build has no ecCodes. Convert it to NetCDF, or install ecCodes "
      "and build with -DAUSTRALIS_GRIB=ON.",
      file->label());
}

}  // namespace australis::formats
