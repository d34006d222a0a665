#pragma once

#include <cstdlib>
#include <string>

namespace australis::download {

/// The value of an environment variable, or `fallback` where it is unset or empty.
inline std::string setting(const char* variable, std::string fallback = {}) {
  const char* value = std::getenv(variable);
  if (value != nullptr && *value != '\0') return value;
  return fallback;
}

/// As setting, for a service's address, which loses any slash at its end.
inline std::string endpoint(const char* variable, std::string fallback) {
  const auto url = setting(variable, std::move(fallback));
  return url.substr(0, url.find_last_not_of('/') + 1);
}

}  // namespace australis::download
