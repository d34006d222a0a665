#include "formats/array.h"

namespace australis::formats {

int64_t product_up_to(const Index& sizes, int64_t limit) {
  int64_t product = 1;
  for (const int64_t size : sizes) {
    if (__builtin_mul_overflow(product, size, &product) || product > limit) product = limit + 1;
  }
  return product;
}

Index row_major_strides(const Index& sizes) {
  Index strides(sizes.size(), 1);
  for (size_t axis = sizes.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * sizes[axis];
  return strides;
}

int64_t Block::offset(const Index& index) const {
  int64_t sum = 0;
  for (size_t axis = 0; axis < index.size(); ++axis)
    sum += (index[axis] - origin[axis]) * strides[axis];
  return sum;
}

std::string Array::text(const char* attribute) const {
  const auto found = attributes.find(attribute);
  return found != attributes.end() && found->is_string() ? found->get<std::string>() : "";
}

std::optional<double> Array::number(const char* attribute) const {
  const auto found = attributes.find(attribute);
  if (found == attributes.end()) return std::nullopt;
  const auto& value = found->is_array() && !found->empty() ? found->front() : *found;
  return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

}  // namespace australis::formats
