#include "australis/ops/operators.h"

#include "support/support.h"

namespace australis::ops {
namespace {

using testing::FailsWith;

TEST(Operators, RefuseArgumentsThatTheirKernelsWouldOverrun) {
  const TokenGrid grid{{4, 3, 3}, 1};
  const auto windows = make_windows(grid, {2, 4, 4}, false, true, at::kCPU);
  const auto x = at::ones({36, 48});
  const auto row = at::ones({48});
  EXPECT_THAT([&] { window_attention(x.slice(0, 1), row, windows, 2); },
              FailsWith("qkv", "[36, -1]"));
  EXPECT_THAT([&] { window_attention(x, row, windows, 5); }, FailsWith("5 heads"));
  EXPECT_THAT([&] { level_attention(x.view({4, 9, 48}), x.slice(0, 0, 4), 3, 2, 48); },
              FailsWith("3 queries"));
  EXPECT_THAT([&] { norm(x, {row.slice(0, 1), row}, {}, {}); }, FailsWith("norm", "scale"));
  EXPECT_THAT([&] { norm(x, {row, row}, x.slice(0, 0, 5), {}); }, FailsWith("divide 36"));
  EXPECT_THAT([&] { gather_rows(x.slice(0, 1), make_merge_map(grid, at::kCPU)); },
              FailsWith("gather_rows"));
  EXPECT_THAT([&] { absolute_error(x, x.t().contiguous().t(), row.slice(0, 12), row); },
              FailsWith("target", "contiguous"));
}

}  // namespace
}  // namespace australis::ops
