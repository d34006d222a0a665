#include "support/support.h"

#include <cstdlib>

namespace australis::testing {

TemporaryFolder::TemporaryFolder() {
  auto name = (std::filesystem::temp_directory_path() / "australis-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) fail("Cannot create the temporary folder {}.", name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path fixture(const char* name) {
  return std::filesystem::path(AUSTRALIS_FIXTURES) / name;
}

std::optional<std::filesystem::path> test_data() {
  const char* folder = std::getenv("AUSTRALIS_TEST_DATA");
  if (folder == nullptr) return std::nullopt;
  return folder;
}

}  // namespace australis::testing
