// tests/python/test_ranks.py runs the program under a launcher.
#include "australis/parallel/ranks.h"

#include <numeric>

#include "support/support.h"

namespace australis::parallel {
namespace {

TEST(Shares, HoldEveryItemOnceAndDifferByAtMostOne) {
  for (int count = 0; count < 20; ++count) {
    std::vector<int> items(count);
    std::iota(items.begin(), items.end(), 0);
    for (int size = 1; size < 7; ++size) {
      std::vector<int> joined;
      for (int rank = 0; rank < size; ++rank) {
        const auto share = share_of<int>(items, {.rank = rank, .size = size});
        EXPECT_THAT(share.size(), ::testing::AnyOf(count / size, count / size + 1));
        joined.insert(joined.end(), share.begin(), share.end());
      }
      EXPECT_EQ(joined, items);
    }
  }
}

}  // namespace
}  // namespace australis::parallel
