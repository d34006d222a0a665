#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "australis/core/error.h"

namespace australis {

/// Each target defines this. It may refuse with an Error, but must not fail in any other way.
void fuzz(std::string_view input);

}  // namespace australis

// NOLINTNEXTLINE(misc-definitions-in-headers)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    australis::fuzz({reinterpret_cast<const char*>(data), size});
  } catch (const australis::Error&) {
    return 0;
  }
  return 0;
}
