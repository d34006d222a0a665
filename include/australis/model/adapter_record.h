#pragma once

#include <nlohmann/json.hpp>

#include "australis/model/adapter.h"

namespace australis::model {

/// What an adapter's file says of it, beside its tensors.
nlohmann::json record_of(const Adapter& adapter);

/// A tensor file's metadata, with that record.
std::map<std::string, std::string> metadata_of(const Adapter& adapter);
/// The adapter that a file's metadata describes, without its tensors, if it describes one.
std::optional<Adapter> recorded_in(const weights::TensorFile& file,
                                   const std::filesystem::path& path);

}  // namespace australis::model
