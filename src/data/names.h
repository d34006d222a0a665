#pragma once

#include <map>

#include "australis/core/variables.h"
#include "data/field.h"

namespace australis::data {

/// A field that holds one of the catalogue's variables.
struct Source {
  std::shared_ptr<const Field> field;
  const Variable* variable;
  bool in_metres;  ///< It is a height, unless its units say otherwise.
  int doubt;       ///< Of two sources of a channel in one file, the one with less is used.
};

struct Inventory {
  std::vector<Source> sources;
  Fields unknown;
};

Inventory identify(const Fields& fields, const std::map<std::string, std::string>& rename);

/// The value in SI units is scale x stored + offset.
struct Conversion {
  double scale = 1;
  double offset = 0;
};

/// A field without units is taken to be in SI. Throws for units that are not known.
Conversion to_si(const Source& source);

}  // namespace australis::data
