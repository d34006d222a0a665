#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <optional>

#include "australis/core/error.h"

namespace australis::testing {

/// An empty folder that is removed with the object.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

/// The folder of real data that AUSTRALIS_TEST_DATA names. Tests skip where there is none.
std::optional<std::filesystem::path> test_data();

/// A file that an earlier release wrote.
std::filesystem::path fixture(const char* name);

/// Matches a callable that throws an Error whose message holds every one of `words`.
template <typename... Words>
auto FailsWith(const Words&... words) {
  return ::testing::ThrowsMessage<Error>(::testing::AllOf(::testing::HasSubstr(words)...));
}

}  // namespace australis::testing
