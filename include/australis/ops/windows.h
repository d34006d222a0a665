#pragma once

#include <ATen/core/Tensor.h>

#include <array>
#include <cstdint>

namespace australis::ops {

using Extent = std::array<int64_t, 3>;  ///< Latent levels, rows, columns.

/// The tokens of a batch, which are stored as rows in the order (level, sample, row, column).
struct TokenGrid {
  Extent extent;
  int64_t batch = 1;

  int64_t size() const { return batch * extent[0] * extent[1] * extent[2]; }
  int64_t index(int64_t level, int64_t sample, int64_t row, int64_t column) const {
    return ((level * batch + sample) * extent[1] + row) * extent[2] + column;
  }
  /// After merging 2 by 2 cells.
  TokenGrid halved() const {
    return {{extent[0], (extent[1] + 1) / 2, (extent[2] + 1) / 2}, batch};
  }
};

/// What is added to the score of two tokens of different groups.
inline constexpr float kMaskedScore = -100;

/// Swin's roll, pad, partition and their inverses, as one table. Every token is in one window.
struct Windows {
  at::Tensor
      tokens;  ///< int32 (windows, size): the real tokens' rows, then -1 for each padded one.
  at::Tensor groups;  ///< int32 (windows, size). A window's padded tokens share one group.
  at::Tensor counts;  ///< int32 (windows): how many tokens are real.
  int64_t largest_count = 0;
  int64_t token_count = 0;  ///< The real tokens of all the windows.
};

/// `wrap_longitude` lets shifted windows attend across the join of the east and west edges.
Windows make_windows(const TokenGrid& grid, Extent size, bool shifted, bool wrap_longitude,
                     at::Device device);

/// A reordering of rows, and its inverse. -1 stands for a row of zeros.
struct RowMap {
  at::Tensor sources;       ///< int32: for each output row, its input row.
  at::Tensor destinations;  ///< int32: for each input row, its output row.

  RowMap inverse() const { return {destinations, sources}; }
};

/// From the tokens of `grid` to the four corners of each token of `grid.halved()`.
RowMap make_merge_map(const TokenGrid& grid, at::Device device);

}  // namespace australis::ops
