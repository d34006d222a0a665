#pragma once

#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include <vector>

#include "australis/core/error.h"
#include "australis/ops/compute.h"

namespace australis::testing {

/// |found - expected| / |expected|, in Euclidean norms. NaN fails every comparison.
inline double relative_error(const at::Tensor& found, const at::Tensor& expected) {
  if (found.sizes() != expected.sizes()) return NAN;
  const auto reference = expected.detach().cpu().to(at::kDouble);
  return ((found.detach().cpu().to(at::kDouble) - reference).norm() / (reference.norm() + 1e-30))
      .item<double>();
}

/// Each of `precisions` that can run on the GPU where there is one, and otherwise on the CPU.
inline std::vector<ops::Compute> computes(std::initializer_list<const char*> precisions) {
  std::vector<ops::Compute> result;
  for (const auto* precision : precisions) {
    try {
      result.push_back(ops::choose_compute("auto", precision));
    } catch (const ConfigError&) {
      continue;
    }
  }
  return result;
}

inline std::string name_of(const ::testing::TestParamInfo<ops::Compute>& info) {
  return fmt::format("{}_{}_{}", info.param.device.is_cpu() ? "cpu" : "cuda",
                     to_string(info.param.backbone), info.index);
}

}  // namespace australis::testing
