#include "australis/model/normaliser.h"

#include <ATen/ATen.h>

#include "australis/core/variables.h"

namespace australis::model {

Normaliser::Normaliser(const std::vector<Channel>& channels, at::Device device) {
  std::vector<double> locations;
  std::vector<double> scales;
  for (const auto& [name, level] : channels) {
    const auto statistics = published_statistics(name, level);
    locations.push_back(statistics.location);
    scales.push_back(statistics.scale);
  }
  location_ = at::tensor(locations).to(device, at::kFloat).view({-1, 1, 1});
  scale_ = at::tensor(scales).to(device, at::kFloat).view({-1, 1, 1});
}

at::Tensor Normaliser::normalise(const at::Tensor& physical) const {
  return (physical - location_).div_(scale_);
}

at::Tensor Normaliser::physical(const at::Tensor& normalised) const {
  return at::addcmul(location_, normalised, scale_);
}

}  // namespace australis::model
