#include "australis/ops/windows.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <vector>

namespace australis::ops {
namespace {

constexpr int32_t kPaddingGroup = 27;  // After the 3 by 3 by 3 groups of real tokens.

struct Slot {
  int64_t position;  // Before the roll; -1 for padding.
  int32_t group;
};

// One axis, rolled, padded on both sides, and cut into windows.
std::vector<std::vector<Slot>> cut_axis(int64_t length, int64_t size, bool shifted, bool wraps) {
  const int64_t shift = shifted && length > size ? size / 2 : 0;
  size = std::min(size, length);
  const int64_t count = (length + size - 1) / size;
  const int64_t front = (count * size - length) / 2;
  std::vector<std::vector<Slot>> windows(count);
  for (int64_t slot = 0; slot < count * size; ++slot) {
    const int64_t rolled = slot - front;
    const bool real = rolled >= 0 && rolled < length;
    // Aurora cuts its groups before padding, so the first cut can fall inside a window.
    const bool in_last_window = shift > 0 && rolled >= length - size;
    const bool came_round = !wraps && rolled >= length - shift;
    windows[slot / size].push_back(
        {real ? (rolled + shift) % length : -1, in_last_window + came_round});
  }
  return windows;
}

at::Tensor table(const std::vector<int32_t>& values, at::Device device) {
  return at::tensor(values, at::kInt).to(device);
}

}  // namespace

Windows make_windows(const TokenGrid& grid, Extent size, bool shifted, bool wrap_longitude,
                     at::Device device) {
  const auto levels = cut_axis(grid.extent[0], size[0], shifted, false);
  const auto rows = cut_axis(grid.extent[1], size[1], shifted, false);
  const auto columns = cut_axis(grid.extent[2], size[2], shifted, wrap_longitude);
  const bool masked = shifted && levels.size() * rows.size() * columns.size() > 1;
  const auto slots = static_cast<int64_t>(levels[0].size() * rows[0].size() * columns[0].size());

  std::vector<int32_t> tokens;
  std::vector<int32_t> groups;
  std::vector<int32_t> counts;
  const auto add_window = [&](int64_t sample, const auto& deep, const auto& down,
                              const auto& across) {
    const auto begin = tokens.size();
    for (const Slot& level : deep) {
      for (const Slot& row : down) {
        for (const Slot& column : across) {
          if (std::min({level.position, row.position, column.position}) < 0) continue;
          tokens.push_back(grid.index(level.position, sample, row.position, column.position));
          groups.push_back(9 * level.group + 3 * row.group + column.group);
        }
      }
    }
    counts.push_back(tokens.size() - begin);
    tokens.resize(begin + slots, -1);
    groups.resize(begin + slots, masked ? kPaddingGroup : 0);
  };
  for (int64_t sample = 0; sample < grid.batch; ++sample) {
    for (const auto& deep : levels) {
      for (const auto& down : rows) {
        for (const auto& across : columns) add_window(sample, deep, down, across);
      }
    }
  }
  return {table(tokens, device).view({-1, slots}), table(groups, device).view({-1, slots}),
          table(counts, device), std::ranges::max(counts), grid.size()};
}

RowMap make_merge_map(const TokenGrid& grid, at::Device device) {
  const auto coarse = grid.halved();
  std::vector<int32_t> sources(4 * coarse.size(), -1);
  std::vector<int32_t> destinations(grid.size());
  for (int64_t token = 0; token < grid.size(); ++token) {
    const int64_t column = token % grid.extent[2];
    const int64_t row = token / grid.extent[2] % grid.extent[1];
    const int64_t plane = token / grid.extent[2] / grid.extent[1];
    const int64_t corner =
        4 * coarse.index(0, plane, row / 2, column / 2) + row % 2 * 2 + column % 2;
    sources[corner] = token;
    destinations[token] = corner;
  }
  return {table(sources, device), table(destinations, device)};
}

}  // namespace australis::ops
