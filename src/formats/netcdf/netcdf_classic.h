#pragma once

#include "australis/io/local_file.h"

namespace australis::formats {

/// Throws if a NetCDF-3 file is shorter than its header says. netCDF-C would read zeros there.
void require_whole_classic_file(const io::LocalFile& file);

}  // namespace australis::formats
