#include "support/support.h"

#include <cstdlib>

namespace australis::testing {
namespace {

// Tests neither read the user's cache nor leave anything in it.
class OwnCache : public ::testing::Environment {
  void SetUp() override { setenv("XDG_CACHE_HOME", folder_.emplace().path().c_str(), 1); }
  void TearDown() override { folder_.reset(); }

  std::optional<TemporaryFolder> folder_;
};

[[maybe_unused]] const auto* const kOwnCache = ::testing::AddGlobalTestEnvironment(new OwnCache);

}  // namespace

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
