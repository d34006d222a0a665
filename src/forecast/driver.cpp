#include "australis/forecast/driver.h"

#include "australis/core/error.h"
#include "australis/ops/graph.h"

namespace australis::forecast {
namespace {

Time run_for(const Frames& frames, Time start, Hours step, int64_t steps) {
  const auto run = frames.boundary().run_for(start, step, steps);
  if (!run) fail("boundary.driver has no run that covers the start {}.", to_string(start));
  return *run;
}

}  // namespace

at::Tensor driver_states(Frames& frames, std::span<const Time> starts, Hours step, int64_t number,
                         int64_t steps, at::Device device) {
  if (!frames.boundary().driver) return frames.sequences(starts, step, number, 1, device)[0];
  std::vector<at::Tensor> states;
  for (const Time start : starts) {
    const Time run = run_for(frames, start, step, steps);
    states.push_back(frames.driver_state(run, start + number * step));
    if (const auto flaw = frames.driver_summary(run, start + number * step).flaw; !flaw.empty()) {
      fail("boundary.driver: the run from {} has {}. Fetch it again, or remove it.", to_string(run),
           flaw);
    }
  }
  return ops::stack_on(device, states);
}

bool is_driven(Frames& frames, Time start, Hours step, int64_t steps) {
  if (!frames.boundary().driver) return true;
  const auto run = frames.boundary().run_for(start, step, steps);
  for (int64_t number = 1; run && number <= steps; ++number) {
    if (!frames.driver_summary(*run, start + number * step).flaw.empty()) return false;
  }
  return run.has_value();
}

std::string driver_digests(Frames& frames, Time start, Hours step, int64_t steps) {
  std::string text;
  for (int64_t number = 1; frames.boundary().driver && number <= steps; ++number) {
    const Time run = run_for(frames, start, step, steps);
    text += fmt::format(" {}", frames.driver_summary(run, start + number * step).digest);
  }
  return text;
}

}  // namespace australis::forecast
