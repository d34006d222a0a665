#pragma once

#include <filesystem>

#include "australis/weights/tensor_file.h"

namespace australis::weights {

/// Reads a pickled dictionary of NumPy float arrays, without running anything. Aurora's published
/// file holds `z`, `lsm` and `slt`, each (721, 1440), from 90 N and 0 E.
Tensors read_static_pickle(const std::filesystem::path& path);

}  // namespace australis::weights
