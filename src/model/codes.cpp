#include "model/codes.h"

#include <ATen/ATen.h>

#include <cmath>
#include <numbers>

namespace australis::model {
namespace {

using at::Tensor;
using std::numbers::pi;

struct Wavelengths {
  double shortest;
  double longest;
};

// The ranges are Aurora's. The scale's run from a 0.01-degree cell at the pole to the globe, in
// km2.
constexpr Wavelengths kPosition{0.01, 720};
constexpr Wavelengths kScale{0.00010814085263058073, 511207893.39581096};
constexpr Wavelengths kLevel{0.01, 1e5};
constexpr Wavelengths kLead{1.0 / 60, 3 * 7 * 24};
constexpr Wavelengths kAbsoluteTime{1, 365.25 * 24};

Tensor fourier(const Tensor& values, Wavelengths range, int64_t width) {
  const auto wavelengths = at::logspace(std::log10(range.shortest), std::log10(range.longest),
                                        width / 2, 10, at::kDouble);
  const auto phases = values.flatten().to(at::kDouble).outer(wavelengths.reciprocal() * (2 * pi));
  return at::cat({phases.sin(), phases.cos()}, 1).to(at::kFloat);
}

// The codes are not periodic, and the weights know 0 to 360. A patch is never torn apart.
std::vector<double> eastern_longitudes(std::vector<double> longitudes, int64_t patch) {
  for (int64_t first = 0; first < std::ssize(longitudes); first += patch) {
    const double turns = std::floor(longitudes[first] / 360);
    for (int64_t i = first; i < first + patch; ++i) longitudes[i] -= 360 * turns;
  }
  return longitudes;
}

}  // namespace

// One ulp of a patch's area moves the forecast visibly, so this keeps to float32 and to the very
// operations that the weights were trained with.
PatchCodes patch_codes(const Grid& grid, int64_t patch, int64_t width) {
  const std::vector<int64_t> shape{1, grid.rows(), grid.columns()};
  const auto latitude =
      at::tensor(grid.latitudes).to(at::kFloat).unsqueeze(1).expand(shape).contiguous();
  const auto longitude = at::tensor(eastern_longitudes(grid.longitudes, patch))
                             .to(at::kFloat)
                             .expand(shape)
                             .contiguous();
  const auto highest = [&](const Tensor& degrees) {
    return at::max_pool2d(degrees, {patch, patch}).deg2rad();
  };
  const auto lowest = [&](const Tensor& degrees) { return -highest(-degrees); };
  const auto centre_code = [&](const Tensor& degrees) {
    return fourier(at::avg_pool2d(degrees, {patch, patch}), kPosition, width / 2);
  };
  constexpr double kRadius = 6371;  // km
  const auto area = (highest(latitude).sin() - lowest(latitude).sin()) * (kRadius * kRadius * pi) *
                    (highest(longitude) - lowest(longitude));
  return {at::cat({centre_code(latitude), centre_code(longitude)}, 1),
          fourier(area.sqrt(), kScale, width)};
}

Tensor level_codes(std::span<const int> levels, int64_t width) {
  return fourier(at::tensor(at::ArrayRef(levels.data(), levels.size())), kLevel, width);
}

Tensor lead_code(Hours lead, int64_t width) {
  return fourier(at::tensor(static_cast<double>(lead.count())), kLead, width);
}

Tensor absolute_time_codes(std::span<const Time> times, int64_t width) {
  std::vector<float> hours;
  for (const Time time : times)
    hours.push_back(static_cast<double>(time.time_since_epoch().count()) / 3600);
  return fourier(at::tensor(hours), kAbsoluteTime, width);
}

}  // namespace australis::model
