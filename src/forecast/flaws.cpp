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

}  // namespace australis::forecast
