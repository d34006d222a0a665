#pragma once

#include <c10/util/SmallVector.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "australis/io/bytes.h"
#include "australis/io/fault.h"

namespace australis::formats {

/// Limits on what a file may declare, far above real use: ARCO-ERA5 has chunks of 154 MB and 1.3
/// million times.
inline constexpr int64_t kLargestChunk = int64_t{1} << 30;
inline constexpr int64_t kLongestCoordinate = int64_t{1} << 23;
inline constexpr size_t kMostAxes = 16;

using Index = c10::SmallVector<int64_t, 6>;

/// The product, or `limit` + 1 if it is larger than `limit`.
int64_t product_up_to(const Index& sizes, int64_t limit);
Index row_major_strides(const Index& sizes);

struct ValueType {
  char kind;  ///< 'i', 'u' or 'f'.
  int width;  ///< Bytes.
};

/// Calls `use` with a zero of the C++ type.
template <typename Use>
void with_type(ValueType type, const Use& use) {
  const auto integer = [&]<typename Signed>(Signed zero) {
    type.kind == 'u' ? use(std::make_unsigned_t<Signed>{}) : use(zero);
  };
  if (type.kind == 'f') return type.width == 4 ? use(float{}) : use(double{});
  if (type.width == 1) return integer(int8_t{});
  if (type.width == 2) return integer(int16_t{});
  return type.width == 4 ? integer(int32_t{}) : integer(int64_t{});
}

/// The boxes of values that are wanted from one chunk. Indices count from the array's start.
struct Need {
  Index origin;  ///< Of the chunk.
  std::vector<Index> corners;
  Index extent;  ///< Of each box.
};

/// Decoded values, in the host's byte order. Those that were not needed may be unset.
struct Block {
  io::Bytes bytes;
  Index origin;
  Index strides;  ///< In values.

  int64_t offset(const Index& index) const;
};

/// A named array of a NetCDF file or a Zarr store.
class Array {
 public:
  virtual ~Array() = default;

  virtual Block fetch(const Need& need) const = 0;
  /// What fetch() would transfer, where that is costly enough to be worth finding out.
  virtual std::optional<int64_t> stored_bytes(const Need& /*need*/) const { return std::nullopt; }
  /// All of a coordinate, in row-major order.
  virtual std::vector<double> values() const = 0;

  /// An attribute, or "" or nothing where it is absent or of the other kind.
  std::string text(const char* attribute) const;
  std::optional<double> number(const char* attribute) const;

  std::string file;
  std::string name;
  std::vector<std::string> dimensions;
  Index shape;
  Index chunk;  ///< Empty if it is stored in one piece.
  ValueType type{'f', 4};
  nlohmann::json attributes = nlohmann::json::object();
  int connections = 0;
  std::string refusal;  ///< Why its values cannot be read, if so.
};

using Arrays = std::vector<std::shared_ptr<const Array>>;

}  // namespace australis::formats
