#include "data/planes.h"

#include <algorithm>
#include <cmath>

#include "australis/core/error.h"

namespace australis::data {

namespace {

bool all_within(std::span<const float> values, Range range) {
  const auto low = static_cast<float>(range.low);
  const auto high = static_cast<float>(range.high);
  const float* data = values.data();
  uint32_t inside = 0;
#pragma omp simd reduction(+ : inside)
  for (size_t i = 0; i < values.size(); ++i) inside += int{data[i] >= low} & int{data[i] <= high};
  return inside == values.size();
}

// Heights in metres or decametres, taken for geopotential, can stay within the bounds that one
// cell in a cyclone's eye needs. But no eye fills a box, so some cell must reach this: the
// geopotential above 920 hPa at sea level, in a column at 170 K.
double least_peak(const Series& series, size_t cells) {
  constexpr size_t kLargerThanAnEye = 144;
  if (series.variable->name != "z" || series.level > 900 || cells < kLargerThanAnEye)
    return -INFINITY;
  return 287.05 * 170 * std::log(920 / series.level);
}

bool too_low(std::span<const float> values, const Series& series) {
  const double least = least_peak(series, values.size());
  return std::ranges::all_of(values, [&](float value) { return value < least; });
}

}  // namespace

bool is_sound(std::span<const float> values, const Series& series) {
  return all_within(values, series.variable->bounds_at(series.level)) && !too_low(values, series);
}

void standardise(const Copy& copy) {
  constexpr float kHuge = 1e15;
  const double scale = copy.part->conversion.scale;
  const double offset = copy.part->conversion.offset;
  float* values = copy.values.data();
#pragma omp simd
  for (size_t i = 0; i < copy.values.size(); ++i) {
    const auto converted = static_cast<float>(values[i] * scale + offset);
    values[i] = std::abs(values[i]) < kHuge ? converted : NAN;
  }
}

void merge(const Copy& first, const Copy& second, const Series& series, const Stamp& stamp) {
  float low = INFINITY;
  float high = -INFINITY;
  float difference = 0;
  for (size_t i = 0; i < first.values.size(); ++i) {
    float& value = first.values[i];
    if (std::isnan(value)) value = second.values[i];
    // With a NaN as their second argument, these return their first.
    difference = std::max(difference, std::abs(value - second.values[i]));
    low = std::min(low, value);
    high = std::max(high, value);
  }
  const auto step = [](const Part& part) { return part.field->resolution * part.conversion.scale; };
  // The last two terms allow for GRIB's packing, and for float32.
  const double allowed = step(*first.part) + step(*second.part) + 2e-3 * (high - low) +
                         1e-5 * std::max(std::abs(low), std::abs(high));
  if (difference == 0 || difference <= allowed) return;
  const formats::Field& one = *first.part->field;
  const formats::Field& other = *second.part->field;
  fail(
      "'{}' in {} and '{}' in {} disagree about {} at {}, by up to {:.4g} {}. Keep only one of "
      "them.",
      one.name, one.file, other.name, other.file, series.name(), to_string(stamp), difference,
      series.variable->units);
}

std::optional<std::string> find_impossible(const Copy& copy, const Series& series,
                                           const Stamp& stamp, const Grid& grid) {
  const formats::Field& field = *copy.part->field;
  if (too_low(copy.values, series)) {
    return fmt::format(
        "{} holds impossible values: {} is under {:.6g} {} everywhere at {}, too low for that "
        "level. Check the units ('{}') of '{}'.",
        field.file, series.name(), least_peak(series, copy.values.size()), series.variable->units,
        to_string(stamp), field.units, field.name);
  }
  const auto range = series.variable->bounds_at(series.level);
  const auto found = std::ranges::find_if(copy.values, [&](float value) {
    return value < static_cast<float>(range.low) || value > static_cast<float>(range.high);
  });
  if (found == copy.values.end()) return std::nullopt;
  const int64_t cell = found - copy.values.begin();
  return fmt::format(
      "{} holds impossible values: {} is {:.6g} {} at {}, latitude {:g}, longitude {:g}, but must "
      "lie between {:.6g} and {:.6g}. Check the units ('{}') and the fill value of '{}'.",
      field.file, series.name(), *found, series.variable->units, to_string(stamp),
      grid.latitudes[cell / grid.columns()], grid.longitudes[cell % grid.columns()], range.low,
      range.high, field.units, field.name);
}

}  // namespace australis::data
