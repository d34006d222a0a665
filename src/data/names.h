#pragma once

#include <map>

#include "australis/core/variables.h"
#include "data/geometry.h"
#include "data/units.h"

namespace australis::data {

/// A field that holds one of the catalogue's variables.
struct MatchedField {
  std::shared_ptr<const formats::Field> field;
  const Variable* variable;
  std::vector<double> levels;  ///< The field's, or the one in its name.
  bool in_metres;              ///< It is a height, unless its units say otherwise.
  int match_rank;  ///< Where two fields of a file hold one channel, the lower rank is read.
};

struct Inventory {
  std::vector<MatchedField> sources;
  formats::Fields unknown;
};

Inventory identify(const formats::Fields& fields, const std::map<std::string, std::string>& rename);

/// Throws if the field cannot be read, or holds means where the variable is one of an instant.
void require_usable(const MatchedField& source);
void require_readable(const formats::Field& field);

/// A field without units is taken to be in the variable's. Throws for units that do not convert.
Conversion conversion_of(const MatchedField& source);

}  // namespace australis::data
