#include "australis/forecast/driver.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "australis/core/error.h"
#include "australis/core/random.h"
#include "australis/ops/graph.h"

namespace australis::forecast {
namespace {

constexpr Hours kLongestLag{24};

Time run_for(const Frames& frames, Time start, Hours step, int64_t steps) {
  const auto run = frames.boundary().run_for(start, step, steps);
  if (!run) fail("boundary.driver has no run that covers the start {}.", to_string(start));
  return *run;
}

// An earlier run and `run` at one valid time.
struct Lagged {
  Time earlier;
  Time time;
};

// The oldest run within a day before. Where it ends before `time`, its last difference holds on.
std::optional<Lagged> lagged_pair(Frames& frames, Time run, Time time) {
  const auto& driver = *frames.boundary().driver;
  const auto own = driver.times(run);
  const auto is_whole = [&](Time some_run, Time at) {
    return frames.driver_summary({some_run, at}).flaw.empty();
  };
  for (auto earlier = std::ranges::lower_bound(driver.starts(), run - kLongestLag); *earlier < run;
       ++earlier) {
    const auto times = driver.times(*earlier);
    for (auto last = std::make_reverse_iterator(std::ranges::upper_bound(times, time));
         last != times.rend(); ++last) {
      if (std::ranges::binary_search(own, *last) && is_whole(*earlier, *last) &&
          is_whole(run, *last))
        return Lagged{*earlier, *last};
    }
  }
  return std::nullopt;
}

}  // namespace

at::Tensor driver_states(Frames& frames, std::span<const model::Member> members,
                         const DriverStep& wanted) {
  const auto& [step, number, steps, device] = wanted;
  const auto& driver = frames.boundary().driver;
  if (!driver) {
    const auto starts = model::starts_of(members);
    return frames.sequences(starts, step, number, 1, device)[0];
  }
  std::vector<at::Tensor> states;
  std::optional<Frames::DriverKey> last;
  for (const auto& [start, member] : members) {
    const Frames::DriverKey key{run_for(frames, start, step, steps), start + number * step,
                                member % driver->members()};
    states.push_back(std::exchange(last, key) == key ? states.back() : frames.driver_state(key));
    if (const auto flaw = frames.driver_summary(key).flaw; !flaw.empty()) {
      fail("boundary.driver: the run from {} has {}. Fetch it again, or remove it.",
           to_string(key.run), flaw);
    }
  }
  return ops::stack_on(device, states);
}

at::Tensor member_drivers(Frames& frames, std::span<const model::Member> members,
                          const DriverStep& wanted, uint64_t seed) {
  auto states = driver_states(frames, members, wanted);
  const auto& driver = frames.boundary().driver;
  if (!driver || driver->members() > 1) return states;
  at::Tensor difference;
  for (int64_t i = 0; i < std::ssize(members); ++i) {
    const auto& [start, number] = members[i];
    if (i == 0 || start != members[i - 1].start) {
      const Time run = run_for(frames, start, wanted.step, wanted.steps);
      const auto pair = lagged_pair(frames, run, start + wanted.number * wanted.step);
      difference = pair ? (frames.driver_state({run, pair->time}) -
                           frames.driver_state({pair->earlier, pair->time}))
                              .to(wanted.device)
                        : at::Tensor();
    }
    if (!difference.defined()) continue;
    const auto draw = at::randn({1}, keyed_generator(seed, fmt::format("boundary {}", number),
                                                     start.time_since_epoch().count()));
    states[i].add_(difference, draw.item<double>());
  }
  return states;
}

bool drives_members_alike(const Boundary& boundary) {
  if (!boundary.driver || boundary.driver->members() > 1) return false;
  const auto& runs = boundary.driver->starts();
  return std::ranges::adjacent_find(
             runs, [](Time one, Time next) { return next - one <= kLongestLag; }) == runs.end();
}

bool is_driven(Frames& frames, Time start, Hours step, int64_t steps) {
  const auto& driver = frames.boundary().driver;
  if (!driver) return true;
  const auto run = frames.boundary().run_for(start, step, steps);
  for (int64_t number = 1; run && number <= steps; ++number) {
    for (int64_t member = 0; member < driver->members(); ++member) {
      if (!frames.driver_summary({*run, start + number * step, member}).flaw.empty()) return false;
    }
  }
  return run.has_value();
}

std::string driver_digests(Frames& frames, Time start, Hours step, int64_t steps, int64_t members) {
  const auto& driver = frames.boundary().driver;
  std::string text;
  const auto add = [&](const Frames::DriverKey& key) {
    text += fmt::format(" {}", frames.driver_summary(key).digest);
  };
  for (int64_t number = 1; driver && number <= steps; ++number) {
    const Time run = run_for(frames, start, step, steps);
    const Time time = start + number * step;
    for (int64_t member = 0; member < std::min(members, driver->members()); ++member)
      add({run, time, member});
    if (members == 1 || driver->members() > 1) continue;
    if (const auto pair = lagged_pair(frames, run, time)) add({pair->earlier, pair->time});
  }
  return text;
}

}  // namespace australis::forecast
