#pragma once

#include <array>
#include <cmath>
#include <cstring>

#include "formats/array.h"

namespace australis::formats {

/// CF's rule for turning stored numbers into values.
struct Packing {
  explicit Packing(const Array& array)
      : scale(array.number("scale_factor").value_or(1)),
        offset(array.number("add_offset").value_or(0)),
        fills{array.number("_FillValue").value_or(NAN),
              array.number("missing_value").value_or(NAN)} {
    if (array.type.kind != 'f' || array.type.width != 4) return;
    for (double& fill : fills) fill = static_cast<float>(fill);
  }

  double operator()(double stored) const {
    const double value = stored * scale + offset;
    return stored == fills[0] || stored == fills[1] ? NAN : value;
  }

  template <typename Stored>
  void unpack(const Stored* stored, int64_t stride, int64_t count, float* values) const {
    const Packing rule = *this;  // A local copy cannot alias the values.
    if (stride != 1) {
      for (int64_t i = 0; i < count; ++i) values[i] = rule(stored[i * stride]);
    } else if (std::is_same_v<Stored, float> && changes_nothing()) {
      std::memcpy(values, stored, count * sizeof(float));
    } else {
#pragma omp simd
      for (int64_t i = 0; i < count; ++i) values[i] = rule(stored[i]);
    }
  }

  bool changes_nothing() const {
    return scale == 1 && offset == 0 && std::isnan(fills[0]) && std::isnan(fills[1]);
  }

  double scale;
  double offset;
  std::array<double, 2> fills;
};

}  // namespace australis::formats
