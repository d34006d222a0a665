#pragma once

#include "data/field.h"
#include "data/local_file.h"

namespace australis::data {

/// Each reader describes the fields of one file, without reading their values.
Fields netcdf_fields(const std::shared_ptr<const LocalFile>& file);
Fields grib_fields(const std::shared_ptr<const LocalFile>& file);
Fields pickle_fields(const LocalFile& file);
/// `location` is a folder or a URL.
Fields zarr_fields(const std::string& location);

/// The members of a zip, as temporary files.
std::vector<std::shared_ptr<const LocalFile>> unzip(const LocalFile& archive);

/// The fields of all that these paths, patterns and URLs name, whose formats are told by their
/// contents. Fields with equal axes share them.
Fields scan(const std::vector<std::string>& patterns);

}  // namespace australis::data
