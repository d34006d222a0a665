#pragma once

#include "data/array.h"
#include "data/field.h"

namespace australis::data {

/// The fields among the arrays of one NetCDF file or Zarr store, by the CF conventions.
Fields cf_fields(const Arrays& arrays, const nlohmann::json& global_attributes);

}  // namespace australis::data
