#include "model/modulation.h"

#include <ATen/ATen.h>

#include "australis/core/error.h"
#include "model/parameters.h"

namespace australis::model {

Modulation::Modulation(Binder& binder, const std::string& norm, const at::Tensor& condition) {
  const auto shift_and_scale =
      binder.constant([&binder, module = norm + ".ln_modulation.1", condition] {
        return binder.apply(module, condition).view({2, -1});
      });
  without_noise_ = {.scale = binder.constant([=] { return shift_and_scale[1]; }),
                    .shift = binder.constant([=] { return shift_and_scale[0]; })};
  if (!binder.model().adapter || binder.model().adapter->members == 1) return;
  const auto map = [&](const char* half, const at::Tensor& bias) {
    return &binder.layer(binder.parameter(norm + kNoiseModule + half), bias, ops::Format::fp32);
  };
  scale_ = map("scale", without_noise_.scale);
  shift_ = map("shift", without_noise_.shift);
}

ops::Affine Modulation::operator()(const at::Tensor& noise, int64_t rows) const {
  if (!noise.defined()) return without_noise_;
  if (scale_ == nullptr) fail("advance: found noise, but the model has no ensemble adapter.");
  return {ops::linear(noise, *scale_), ops::linear(noise, *shift_),
          rows / (kLatentLevels * noise.size(0))};
}

}  // namespace australis::model
