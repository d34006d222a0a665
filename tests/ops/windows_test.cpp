// Properties that hold for any grid, over seeded random cases.
#include "australis/ops/windows.h"

#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include <random>

namespace australis::ops {
namespace {

template <typename Check>
void for_random_grids(Check check) {
  std::seed_seq seed{7};
  std::mt19937 random(seed);
  const auto draw = [&](int64_t low, int64_t high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  for (int trial = 0; trial < 200; ++trial) {
    const TokenGrid grid{{4, draw(1, 30), draw(1, 30)}, draw(1, 3)};
    const Extent size{2, draw(2, 6), draw(2, 12)};
    SCOPED_TRACE(c10::str(at::IntArrayRef(grid.extent), " in windows of ", at::IntArrayRef(size)));
    check(grid, size);
  }
}

TEST(Windows, HoldEveryTokenOnceAndNeverMixSamples) {
  for_random_grids([](const TokenGrid& grid, const Extent& size) {
    for (const bool shifted : {false, true}) {
      const auto windows = make_windows(grid, size, shifted, true, at::kCPU);
      const auto real = windows.tokens.ge(0);
      ASSERT_TRUE(real.equal(at::arange(real.size(1)).lt(windows.counts.unsqueeze(1))));
      ASSERT_TRUE(std::get<0>(windows.tokens.masked_select(real).sort())
                      .equal(at::arange(grid.size(), at::kInt)));
      const auto sample = windows.tokens.div(grid.extent[1] * grid.extent[2], "floor") % grid.batch;
      ASSERT_FALSE((sample.ne(sample.narrow(1, 0, 1)) & real).any().item<bool>());
    }
  });
}

TEST(Windows, JoinOnlyNeighboursUnlessTheyWrap) {
  int wrapped = 0;
  for_random_grids([&](const TokenGrid& grid, const Extent& size) {
    const auto joins_far_columns = [&](bool wrap) {
      const auto windows = make_windows(grid, size, true, wrap, at::kCPU);
      const auto apart = [](const at::Tensor& values) {
        return (values.unsqueeze(1) - values.unsqueeze(2)).abs();
      };
      const auto real = windows.tokens.ge(0);
      const auto joined = apart(windows.groups).eq(0) & real.unsqueeze(1) & real.unsqueeze(2);
      return (joined & apart(windows.tokens % grid.extent[2]).ge(size[2])).any().item<bool>();
    };
    ASSERT_FALSE(joins_far_columns(false));
    wrapped += static_cast<int>(joins_far_columns(true));
  });
  EXPECT_GT(wrapped, 100);
}

TEST(MergeMap, IsUndoneByItsInverse) {
  for_random_grids([](const TokenGrid& grid, const Extent& /*size*/) {
    const auto map = make_merge_map(grid, at::kCPU);
    ASSERT_EQ(map.sources.ge(0).sum().item<int64_t>(), grid.size());
    ASSERT_TRUE(
        map.sources.index_select(0, map.destinations).equal(at::arange(grid.size(), at::kInt)));
  });
}

}  // namespace
}  // namespace australis::ops
