#pragma once

#include "data/local_file.h"

namespace australis::data {

/// Throws if a NetCDF-3 file is shorter than its header says. netCDF-C would read zeros there.
void require_whole_classic_file(const LocalFile& file);

}  // namespace australis::data
