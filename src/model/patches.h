#pragma once

#include <ATen/ATen.h>

#include "australis/core/grid.h"

namespace australis::model {

/// Between fields (batch, variables * levels, rows, columns) and patches, whose rows are ordered
/// (level, sample, patch) and whose values (variable, cell).
class Patches {
 public:
  Patches(const Grid& grid, int64_t size)
      : size_(size), rows_(grid.rows() / size), columns_(grid.columns() / size) {}

  at::Tensor cut(const at::Tensor& fields, int64_t levels, at::ScalarType type) const {
    const int64_t batch = fields.size(0);
    return fields.view({batch, -1, levels, rows_, size_, columns_, size_})
        .permute({2, 0, 3, 5, 1, 4, 6})
        .to(type, false, true, at::MemoryFormat::Contiguous)
        .view({levels * batch * count(), -1});
  }

  at::Tensor join(const at::Tensor& patches, int64_t levels) const {
    const int64_t batch = patches.size(0) / (levels * count());
    return patches.view({levels, batch, rows_, columns_, -1, size_, size_})
        .permute({1, 4, 0, 2, 5, 3, 6})
        .reshape({batch, -1, rows_ * size_, columns_ * size_});
  }

  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  int64_t count() const { return rows_ * columns_; }

 private:
  int64_t size_;
  int64_t rows_;
  int64_t columns_;
};

}  // namespace australis::model
