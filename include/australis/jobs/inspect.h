#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace australis::jobs {

/// Describes an adapter's folder, a checkpoint, or data files, and lists their problems. The
/// overrides are of `data` keys, such as `data.rename`.
nlohmann::ordered_json inspect(const std::vector<std::string>& paths,
                               const std::vector<std::string>& overrides = {});

}  // namespace australis::jobs
