#include <gmock/gmock.h>

#include <cstdlib>
#include <iostream>
#include <regex>

#include "support/support.h"

namespace {

// Where AUSTRALIS_EXPECTED_SKIPS is set, a skip whose reason it does not match is a failure.
class SkipWatcher : public testing::EmptyTestEventListener {
 public:
  explicit SkipWatcher(bool& unexpected) : unexpected_(unexpected) {}

  void OnTestPartResult(const testing::TestPartResult& result) override {
    const char* expected = std::getenv("AUSTRALIS_EXPECTED_SKIPS");
    if (!result.skipped() || expected == nullptr) return;
    if (std::regex_search(result.message(), std::regex(expected))) return;
    std::cout << "Unexpected skip: " << result.message() << '\n';
    unexpected_ = true;
  }

 private:
  bool& unexpected_;
};

}  // namespace

int main(int argc, char** argv) try {
  testing::InitGoogleMock(&argc, argv);
  // Tests neither read the user's cache nor leave anything in it.
  const australis::testing::TemporaryFolder cache;
  setenv("XDG_CACHE_HOME", cache.path().c_str(), 1);
  static bool unexpected_skip = false;
  testing::UnitTest::GetInstance()->listeners().Append(new SkipWatcher(unexpected_skip));
  return RUN_ALL_TESTS() != 0 || unexpected_skip ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
