#pragma once

#include <nlohmann/json.hpp>

#include "australis/model/adapter.h"

namespace australis::model {

/// What an adapter's file says of it, beside its tensors.
nlohmann::json record_of(const Adapter& adapter);

}  // namespace australis::model
