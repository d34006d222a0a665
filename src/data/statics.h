#pragma once

#include <ATen/core/Tensor.h>

#include "data/collection.h"

/// The fields that describe the ground.
namespace australis::data {

/// Leaves an indexed series with only its first time, which stands for all. Passes over fields that
/// change with time, and throws if none is left or if its files contradict each other.
void settle_static(Series& series, const Grid& grid);

/// Throws if the sources hold the same field as a settled series, and clearly contradict it.
void compare_static(const Series& series, const std::vector<MatchedField>& sources,
                    const Grid& grid);

/// Float32 (statics, rows, columns). Throws for a gap, and for fields that contradict each other.
at::Tensor read_statics(const Collection& statics);

}  // namespace australis::data
