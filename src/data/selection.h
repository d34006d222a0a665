#pragma once

#include "australis/data/dataset.h"
#include "data/collection.h"

namespace australis::data {

/// The part of the files that the options ask for.
struct Selection {
  Collection channels;
  Collection statics;
  Window region;
  std::vector<Stamp> stamps;  ///< Those at which every channel is present.
};

/// Throws, naming at once all that is missing.
Selection select(const DataOptions& options, Lookup lookup);

}  // namespace australis::data
