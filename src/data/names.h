#pragma once

#include <map>

#include "australis/core/variables.h"
#include "data/geometry.h"

namespace australis::data {

/// A field that holds one of the catalogue's variables.
struct MatchedField {
  std::shared_ptr<const formats::Field> field;
  const Variable* variable;
  bool in_metres;  ///< It is a height, unless its units say otherwise.
  int match_rank;  ///< Where two fields of a file hold one channel, the lower rank is read.
};

struct Inventory {
  std::vector<MatchedField> sources;
  formats::Fields unknown;
};

Inventory identify(const formats::Fields& fields, const std::map<std::string, std::string>& rename);

/// The value in SI units is scale x stored + offset.
struct Conversion {
  double scale = 1;
  double offset = 0;
};

/// A field without units is taken to be in SI. Throws for units that are not known.
Conversion to_si(const MatchedField& source);

}  // namespace australis::data
