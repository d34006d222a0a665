#pragma once

#include "australis/core/variables.h"

namespace australis::data {

/// The value in the variable's units is scale x stored + offset.
struct Conversion {
  double scale = 1;
  double offset = 0;
  bool per_second = false;  ///< That gives a rate, which its interval turns into an amount.
};

/// Nothing if `units` are not known, or measure something else.
std::optional<Conversion> find_conversion(const std::string& units, const Variable& variable);

}  // namespace australis::data
