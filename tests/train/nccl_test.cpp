// It stands here because only a program that links `ops` has LibTorch's CUDA half.
#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include "parallel/transport.h"

namespace australis::parallel {
namespace {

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
