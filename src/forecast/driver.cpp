#include "australis/forecast/driver.h"

#include "australis/core/error.h"
#include "australis/ops/graph.h"
#include "forecast/flaws.h"

namespace australis::forecast {

at::Tensor driver_states(Frames& frames, std::span<const Time> starts, Hours step, int64_t number,
                         int64_t steps, at::Device device) {
  if (!frames.boundary().driver) return frames.sequences(starts, step, number, 1, device)[0];
  std::vector<at::Tensor> states;
  for (const Time start : starts) {
    const auto run = frames.boundary().run_for(start, step, steps);
    if (!run) fail("boundary.driver has no run that covers the start {}.", to_string(start));
    const std::vector times{start + number * step};
    const auto state = frames.boundary().driver->read(*run, times);
    if (const auto flaw = find_flaws(state, times, frames.dataset().layout())[0]; !flaw.empty()) {
      fail("boundary.driver: the run from {} has {}. Fetch it again, or remove it.",
           to_string(*run), flaw);
    }
    states.push_back(state[0]);
  }
  return ops::stack_on(device, states);
}

std::string driver_digests(Frames& frames, Time start, Hours step, int64_t steps) {
  std::string text;
  for (int64_t number = 1; frames.boundary().driver && number <= steps; ++number) {
    const auto state = driver_states(frames, {&start, 1}, step, number, steps, at::kCPU);
    text += fmt::format(" {}", digests(state)[0]);
  }
  return text;
}

}  // namespace australis::forecast
