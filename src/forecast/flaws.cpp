#include "forecast/flaws.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

namespace australis::forecast {

// A field's sum is finite only if all its values are.
std::vector<std::string> find_flaws(const at::Tensor& states, std::span<const Time> times,
                                    const Layout& layout) {
  std::vector<std::string> flaws(times.size());
  const auto spoiled = states.sum({2, 3}).isfinite().logical_not().nonzero();
  const auto channels = layout.channels();
  const auto where = spoiled.accessor<int64_t, 2>();
  for (int64_t i = 0; i < where.size(0); ++i) {
    auto& flaw = flaws[where[i][0]];
    flaw += (flaw.empty() ? "" : ", ") + to_string(channels[where[i][1]]);
  }
  for (size_t i = 0; i < flaws.size(); ++i) {
    if (!flaws[i].empty())
      flaws[i] = fmt::format("missing values at {} in {}", to_string(times[i]), flaws[i]);
  }
  return flaws;
}

int64_t fill_isolated_gaps(const at::Tensor& state) {
  const auto before = state.clone();
  const auto known = before.accessor<float, 3>();
  auto values = state.accessor<float, 3>();
  const auto counts = before.isnan().sum({1, 2});
  const int64_t most = std::max<int64_t>(state[0].numel() / 100, 2);
  const auto gaps = (before.isnan() & (counts <= most).view({-1, 1, 1})).nonzero();
  const auto cells = gaps.accessor<int64_t, 2>();
  int64_t filled = 0;
  for (int64_t i = 0; i < cells.size(0); ++i) {
    float sum = 0;
    int present = 0;
    int missing = 0;
    for (const auto& [down, east] : {std::pair(-1, 0), {1, 0}, {0, -1}, {0, 1}}) {
      const int64_t row = cells[i][1] + down;
      const int64_t column = cells[i][2] + east;
      if (row < 0 || row >= state.size(1) || column < 0 || column >= state.size(2)) continue;
      const float value = known[cells[i][0]][row][column];
      ++(std::isnan(value) ? missing : present);
      if (!std::isnan(value)) sum += value;
    }
    if (missing > 1 || present == 0) continue;
    values[cells[i][0]][cells[i][1]][cells[i][2]] = sum / static_cast<float>(present);
    ++filled;
  }
  return filled;
}

}  // namespace australis::forecast
