// tests/python/test_ranks.py runs the program under a launcher.
#include "australis/parallel/ranks.h"

#include <ATen/ATen.h>

#include <numeric>

#include "parallel/transport.h"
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

TEST(Nccl, ConnectsALoneGpu) {
  if (!at::hasCUDA()) GTEST_SKIP() << "There is no GPU.";
  const auto total = nccl::connect({at::kCUDA, 0});
  if (!total) GTEST_SKIP() << "This build has no NCCL.";
  const auto values = at::rand({1000});
  const auto on_gpu = values.cuda();
  total(on_gpu);
  EXPECT_TRUE(on_gpu.cpu().equal(values));
}

}  // namespace
}  // namespace australis::parallel
