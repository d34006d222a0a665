#pragma once

#include <nlohmann/json.hpp>

#include "australis/data/dataset.h"

namespace australis::data {

/// What `inspect --json` prints, in the catalogue's names and SI units, over every time and level:
///
///     {"times": ["2025-06-01T00", ...],
///      "grid": {"rows", "columns", "north", "south", "west", "east"},
///      "variables": {"t": {"levels": [...], "units", "times", "min", "max", "missing"}},
///      "ignored": [names that are not in the catalogue], "problems": [sentences]}
///
/// "problems" lists what would be refused as an input, such as impossible values. Forecasts add
/// "starts". Of the options, `files`, `region`, `rename` and `member` apply.
nlohmann::ordered_json describe(const DataOptions& options);

}  // namespace australis::data
