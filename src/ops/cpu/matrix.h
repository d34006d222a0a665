#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "ops/cpu/buffer.h"

/// Views of memory, through which the vector code sees tensors without including LibTorch.
namespace australis::ops::cpu {

constexpr int64_t divide_up(int64_t value, int64_t unit) { return (value + unit - 1) / unit; }
constexpr int64_t round_up(int64_t value, int64_t unit) { return divide_up(value, unit) * unit; }

struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  /// One of `parts` near-equal pieces, cut at multiples of `unit`. It may be empty.
  Range part(int64_t index, int64_t parts, int64_t unit = 1) const {
    const auto cut = [&](int64_t i) {
      return std::min(end, begin + divide_up(size(), unit) * i / parts * unit);
    };
    return {cut(index), cut(index + 1)};
  }
};

enum class Element { fp32, bf16, fp16 };

constexpr int64_t size_of(Element element) { return element == Element::fp32 ? 4 : 2; }

struct Row {
  void* data = nullptr;
  Element element = Element::fp32;

  Row() = default;
  Row(void* data, Element element) : data(data), element(element) {}
  Row(const float* floats) : data(const_cast<float*>(floats)) {}
};

/// Rows of adjacent values. Without data, it stands for an absent tensor.
struct Matrix {
  std::byte* data = nullptr;
  Element element = Element::fp32;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t stride = 0;  ///< Bytes from one row to the next.

  explicit operator bool() const { return data != nullptr; }
  Row row(int64_t index, int64_t column = 0) const {
    return {data + index * stride + column * size_of(element), element};
  }
  float* floats(int64_t index) const { return static_cast<float*>(row(index).data); }
  Matrix block(Range down, Range across) const {
    if (!data) return {};
    return {static_cast<std::byte*>(row(down.begin, across.begin).data), element, down.size(),
            across.size(), stride};
  }
  Matrix rows_in(Range down) const { return block(down, {0, columns}); }
  Matrix columns_in(Range across) const { return block({0, rows}, across); }
};

/// Room for one working matrix at a time. Each row is followed by padding to a whole cache line.
class Scratch {
 public:
  Matrix shape(int64_t rows, int64_t columns, Element element = Element::fp32) {
    // An odd number of lines spreads the rows over all of the cache's sets.
    const int64_t stride = (divide_up(columns * size_of(element), 64) | 1) * 64;
    return {bytes_.reserve(rows * stride), element, rows, columns, stride};
  }

 private:
  Buffer<std::byte> bytes_;
};

}  // namespace australis::ops::cpu
