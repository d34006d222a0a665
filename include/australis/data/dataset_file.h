#pragma once

#include <filesystem>
#include <functional>
#include <span>

#include "australis/data/dataset.h"
#include "australis/data/forecast_file.h"

namespace australis::data {

/// Writes these times of a Dataset, and its static fields, atomically and in bounded memory, as one
/// NetCDF-4 file with the names that CDS uses. The surface geopotential is `z_sfc`. With no times,
/// the file holds the static fields alone. `advance` is told each count of times just written.
void write_dataset(const std::filesystem::path& path, const Dataset& dataset,
                   std::span<const Time> times, const formats::Attributes& attributes = {},
                   const std::function<void(int64_t)>& advance = {});

}  // namespace australis::data
