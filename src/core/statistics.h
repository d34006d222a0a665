#pragma once

#include "australis/core/variables.h"

namespace australis {

/// Aurora's statistics of an upper-air variable, for each of known_levels().
std::vector<Statistics> column_statistics(std::string_view name);

}  // namespace australis
