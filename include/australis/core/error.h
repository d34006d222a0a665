#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace australis {

/// A failure whose message is written for the user: what was expected, what was found, what to do.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A wrong call or configuration, as opposed to a failure of the run.
class ConfigError : public Error {
 public:
  using Error::Error;
};

template <typename Kind = Error, typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Kind(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace australis
