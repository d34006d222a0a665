#pragma once

#include "australis/core/error.h"

namespace australis::io {

/// What is wrong with some part of a file, as a clause: "it is truncated". The caller that knows
/// the file and the part makes a sentence of it.
class Fault : public Error {
 public:
  using Error::Error;
};

}  // namespace australis::io
