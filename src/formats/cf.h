#pragma once

#include "australis/formats/field.h"
#include "formats/array.h"

namespace australis::formats {

/// The fields among the arrays of one NetCDF file or Zarr store, by the CF conventions.
Fields cf_fields(const Arrays& arrays, const nlohmann::json& global_attributes);

}  // namespace australis::formats
