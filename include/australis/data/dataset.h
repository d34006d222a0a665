#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "australis/core/grid.h"
#include "australis/core/layout.h"
#include "australis/core/time.h"

namespace australis::data {

/// Physical values on one grid, by valid time. Any thread may call it.
class Dataset {
 public:
  virtual ~Dataset() = default;

  virtual const Grid& grid() const = 0;
  /// The cells of the region that was asked for, within a grid that may have been grown.
  virtual Window region() const = 0;
  virtual const Layout& layout() const = 0;
  /// Ascending: the times at which every channel is present.
  virtual const std::vector<Time>& times() const = 0;

  /// Float32 (times, channels, rows, columns) in SI units, with NaN where a value is missing.
  virtual at::Tensor read(std::span<const Time> times) const = 0;
  /// Float32 (statics, rows, columns), never NaN.
  virtual at::Tensor statics() const = 0;
};

struct DataOptions {
  std::vector<std::string> files;  ///< Paths or glob patterns.
  std::optional<Box> region;       ///< Default: the whole grid.
  Layout layout;
  int64_t patch = 4;   ///< The grid is grown, or else trimmed, to a multiple of this.
  int64_t margin = 0;  ///< Cells to add around the region for a boundary ring, where data allows.
};

std::shared_ptr<Dataset> open_dataset(const DataOptions& options);

}  // namespace australis::data
