#include "australis/model/normaliser.h"

#include <ATen/ATen.h>

#include <cmath>

namespace australis::model {
namespace {

constexpr int64_t kChannelAxis = -3;

}  // namespace

Normaliser::Normaliser(const std::vector<Channel>& channels, at::Device device,
                       const AddedVariables& added) {
  std::vector<double> locations;
  std::vector<double> scales;
  std::vector<double> floors(channels.size(), -INFINITY);
  for (const auto& [name, level] : channels) {
    const auto own = added.find(name);
    const auto [location, scale] =
        own == added.end() ? variable(name).statistics_at(level) : own->second.statistics;
    if (own != added.end() && own->second.log_unit > 0) {
      const auto zero = static_cast<float>(-location / scale);
      logarithmic_.push_back({std::ssize(locations), own->second.log_unit, scale, zero});
      floors[locations.size()] = zero;
    }
    if (own != added.end() && own->second.declared)
      bounded_.emplace_back(std::ssize(locations), own->second.declared->bounds);
    locations.push_back(location);
    scales.push_back(scale);
  }
  const auto by_channel = [&](const std::vector<double>& values) {
    return at::tensor(values).to(device, at::kFloat).view({-1, 1, 1});
  };
  location_ = by_channel(locations);
  scale_ = by_channel(scales);
  floor_ = by_channel(floors);
}

at::Tensor Normaliser::normalise(const at::Tensor& physical) const {
  auto result = (physical - location_).div_(scale_);
  for (const auto& [channel, unit, scale, zero] : logarithmic_) {
    result.select(kChannelAxis, channel)
        .copy_((physical.select(kChannelAxis, channel).clamp_min(0) / unit).log1p() / scale + zero);
  }
  return result;
}

at::Tensor Normaliser::physical(const at::Tensor& normalised) const {
  auto result = at::addcmul(location_, normalised, scale_);
  for (const auto& [channel, unit, scale, zero] : logarithmic_) {
    const auto logarithm = (normalised.select(kChannelAxis, channel) - zero).clamp_min(0) * scale;
    result.select(kChannelAxis, channel).copy_(logarithm.expm1() * unit);
  }
  for (const auto& [channel, bounds] : bounded_)
    result.select(kChannelAxis, channel).clamp_(bounds.low, bounds.high);
  return result;
}

at::Tensor Normaliser::floored(const at::Tensor& normalised) const {
  if (logarithmic_.empty()) return normalised;
  const auto values = normalised.detach();
  return values.maximum(floor_) + (normalised - values);
}

at::Tensor Normaliser::units() const {
  auto units = scale_.flatten().clone();
  for (const auto& each : logarithmic_) units[each.channel].mul_(each.unit);
  return units;
}

}  // namespace australis::model
