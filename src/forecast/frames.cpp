#include "australis/forecast/frames.h"

#include <ATen/ATen.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "australis/core/error.h"
#include "australis/core/memory.h"
#include "australis/core/progress.h"
#include "australis/ops/replay.h"
#include "australis/parallel/ranks.h"

namespace australis::forecast {
namespace {

constexpr Hours kStartInterval{6};
constexpr int64_t kReadBytes = int64_t{192} << 20;  // Enough to span a file's chunks in time.
constexpr size_t kFlawsLogged = 10;

std::vector<Time> times_of(Time start, Hours step, int64_t first, int64_t count) {
  std::vector<Time> times;
  for (int64_t i = first; i < first + count; ++i) times.push_back(start + i * step);
  return times;
}

// The starts that a period asks for, whether the data holds them or not. Data for a 12-hour step
// may keep to some hours of the day, and is not taken to lack the others.
int64_t count_starts(const Period& period, const SampleSpan& span, std::span<const Time> held) {
  constexpr Hours kDay{24};
  std::set<Time::duration> hours;
  for (const Time time : held) hours.insert(time.time_since_epoch() % kDay);
  auto [first, last] = period;
  if (span.within_period) {
    first += span.steps_before * span.step;
    last -= span.steps_after * span.step;
  }
  int64_t count = 0;
  for (Time start = std::chrono::floor<std::chrono::days>(first); start <= last;
       start += kStartInterval) {
    if (start >= first && hours.contains(start.time_since_epoch() % kDay)) ++count;
  }
  return count;
}

// One text a state, empty where it is complete. A field's sum is finite only if all its values are.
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

void check_driver(const Boundary& boundary, const data::Dataset& dataset) {
  const auto& grid = boundary.driver->grid();
  if (grid != dataset.grid() ||
      boundary.driver->layout().channels() != dataset.layout().channels()) {
    fail(
        "boundary.driver: expected the data's variables and levels on {}, but found {} channels on "
        "{}. Open the driver with the data's grid and layout.",
        to_string(dataset.grid()), boundary.driver->layout().size(), to_string(grid));
  }
}

}  // namespace

Frames::Frames(std::shared_ptr<const data::Dataset> dataset, int64_t cache_bytes, Boundary boundary)
    : dataset_(std::move(dataset)),
      boundary_(std::move(boundary)),
      region_(boundary_.region(*dataset_)),
      state_bytes_(dataset_->layout().size() * dataset_->grid().rows() *
                   dataset_->grid().columns() * int64_t{sizeof(float)}) {
  if (boundary_.driver) check_driver(boundary_, *dataset_);
  if (region_ != dataset_->region()) {
    spdlog::info("The data ends at the region, so the ring lies inside it and leaves {}.",
                 to_string(dataset_->grid().crop(region_)));
  }
  set_capacity(cache_bytes);
}

void Frames::set_capacity(int64_t bytes) {
  const std::lock_guard lock(mutex_);
  capacity_ = std::max(capacity_, bytes / state_bytes_);
}

void Frames::fit_cache_to(at::Device device) {
  if (!device.is_cpu()) set_capacity(available_host_memory() / 3 / parallel::place().local_size);
}

std::vector<at::Tensor> Frames::frames(std::span<const Time> times) {
  std::map<Time, at::Tensor> found;
  std::vector<Time> absent;
  {
    const std::lock_guard lock(mutex_);
    for (const Time time : std::set(times.begin(), times.end())) {
      if (const auto hit = cached_.find(time); hit != cached_.end()) {
        found.insert(*hit);
      } else {
        absent.push_back(time);
      }
    }
  }
  if (!absent.empty()) {
    const auto states = dataset_->read(absent);
    const auto flaws = find_flaws(states, absent, dataset_->layout());
    const std::lock_guard lock(mutex_);
    for (int64_t i = 0; i < std::ssize(absent); ++i) {
      found[absent[i]] = states[i];
      flaws_[absent[i]] = flaws[i];
      // States that were read together share one allocation, so they leave in the order they came.
      if (std::ssize(absent) <= capacity_ && cached_.emplace(absent[i], states[i]).second)
        arrivals_.push_back(absent[i]);
    }
    for (; std::ssize(arrivals_) > capacity_; arrivals_.pop_front())
      cached_.erase(arrivals_.front());
  }
  std::vector<at::Tensor> result;
  for (const Time time : times) result.push_back(found.at(time));
  return result;
}

std::string Frames::flaw(Time time) {
  const std::lock_guard lock(mutex_);
  return flaws_.at(time);
}

bool Frames::is_complete(Time time) {
  if (!std::ranges::binary_search(dataset_->times(), time)) return false;
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = flaws_.find(time); known != flaws_.end()) return known->second.empty();
  }
  frames({&time, 1});
  return flaw(time).empty();
}

std::vector<Time> Frames::usable_starts(const Period& period, const SampleSpan& span) {
  const auto& held = dataset_->times();
  const auto needs = [&](Time start) {
    return times_of(start, span.step, -span.steps_before, span.steps_before + 1 + span.steps_after);
  };
  std::vector<Time> starts;
  std::set<Time> needed;
  for (const Time start : held) {
    if (!period.contains(start) || (start.time_since_epoch() % kStartInterval).count() != 0)
      continue;
    const auto times = needs(start);
    if (span.within_period && !(period.contains(times.front()) && period.contains(times.back())))
      continue;
    if (std::ranges::all_of(times,
                            [&](Time time) { return std::ranges::binary_search(held, time); })) {
      starts.push_back(start);
      needed.insert(times.begin(), times.end());
    }
  }
  if (starts.empty()) {
    fail(
        "The period {} has no usable start. A start is at 00, 06, 12 or 18 UTC, and needs data "
        "every {} hours from {} "
        "hours before it to {} hours after{}. The data holds {} times{}. Change the period or the "
        "steps, or add files.",
        to_string(period), span.step.count(), span.steps_before * span.step.count(),
        span.steps_after * span.step.count(), span.within_period ? ", all within the period" : "",
        held.size(), held.empty() ? "" : ", from " + to_string(Period{held.front(), held.back()}));
  }
  if (const int64_t asked = count_starts(period, span, held); asked > std::ssize(starts)) {
    spdlog::warn(
        "Skipping {} of {} starts in {}: they need times that the data lacks. It holds {} times, "
        "from {}.",
        asked - std::ssize(starts), asked, to_string(period), held.size(),
        to_string(Period{held.front(), held.back()}));
  }

  if (!dataset_->may_have_gaps()) return starts;

  std::vector<Time> unread;
  {
    const std::lock_guard lock(mutex_);
    std::ranges::copy_if(needed, std::back_inserter(unread),
                         [&](Time time) { return !flaws_.contains(time); });
  }
  const size_t at_once = std::max<int64_t>(kReadBytes / state_bytes_, 1);
  std::optional<Progress> progress;
  if (unread.size() > at_once) progress.emplace("Checking the data", std::ssize(unread), "times");
  for (size_t first = 0; first < unread.size(); first += at_once) {
    const auto read =
        frames(std::span(unread).subspan(first, std::min(at_once, unread.size() - first)));
    if (progress) progress->advance(std::ssize(read));
  }

  std::vector<std::string> flaws;
  for (const Time time : needed) {
    if (auto text = flaw(time); !text.empty()) flaws.push_back(std::move(text));
  }
  if (flaws.empty()) return starts;
  const auto spoiled = std::erase_if(starts, [&](Time start) {
    return std::ranges::any_of(needs(start), [&](Time time) { return !flaw(time).empty(); });
  });
  if (starts.empty()) {
    fail("All {} starts in {} are spoiled by {}. Repair the data, or change the period.", spoiled,
         to_string(period), flaws.front());
  }
  for (size_t i = 0; i < std::min(flaws.size(), kFlawsLogged); ++i)
    spdlog::warn("Found {}.", flaws[i]);
  spdlog::warn("Skipping {} of {} starts in {}: {} times have missing values.", spoiled,
               spoiled + starts.size(), to_string(period), flaws.size());
  return starts;
}

at::Tensor Frames::sequences(std::span<const Time> starts, Hours step, int64_t first, int64_t count,
                             at::Device device) {
  std::vector<Time> times;
  for (int64_t i = first; i < first + count; ++i) {
    for (const Time start : starts) times.push_back(start + i * step);
  }
  const auto states = frames(times);
  for (const Time time : times) {
    if (const auto text = flaw(time); !text.empty()) fail("Cannot use the data: it has {}.", text);
  }
  return ops::stack_on(device, states).unflatten(0, {count, std::ssize(starts)});
}

std::vector<Time> Frames::forecast_starts(const Period& period, Hours step, int64_t steps) {
  auto starts = usable_starts(
      period, {.step = step, .steps_after = boundary_.driven_by_analyses() ? steps : 0});
  if (!boundary_.driver) return starts;
  const auto undriven =
      std::erase_if(starts, [&](Time start) { return !boundary_.run_for(start, step, steps); });
  if (starts.empty()) {
    const auto& runs = boundary_.driver->starts();
    fail(
        "boundary.driver: no start in {} has a run, from that time or the day before it, with "
        "data every {} hours to {} hours after the start. The driver holds {} runs{}. Lower "
        "forecast.steps, change forecast.period, or add files.",
        to_string(period), step.count(), steps * step.count(), runs.size(),
        runs.empty() ? "" : ", from " + to_string(Period{runs.front(), runs.back()}));
  }
  if (undriven > 0) {
    spdlog::warn("Skipping {} starts in {}: boundary.driver has no run that covers them.", undriven,
                 to_string(period));
  }
  return starts;
}

at::Tensor Frames::driver_states(std::span<const Time> starts, Hours step, int64_t number,
                                 int64_t steps, at::Device device) {
  if (!boundary_.driver) return sequences(starts, step, number, 1, device)[0];
  std::vector<at::Tensor> states;
  for (const Time start : starts) {
    const auto run = boundary_.run_for(start, step, steps);
    if (!run) fail("boundary.driver has no run that covers the start {}.", to_string(start));
    const std::vector times{start + number * step};
    const auto state = boundary_.driver->read(*run, times);
    if (const auto flaw = find_flaws(state, times, dataset_->layout())[0]; !flaw.empty()) {
      fail("boundary.driver: the run from {} has {}. Fetch it again, or remove it.",
           to_string(*run), flaw);
    }
    states.push_back(state[0]);
  }
  return ops::stack_on(device, states);
}

std::string Frames::driver_digests(Time start, Hours step, int64_t steps) {
  std::string text;
  for (int64_t number = 1; boundary_.driver && number <= steps; ++number) {
    const auto state = driver_states({&start, 1}, step, number, steps, at::kCPU);
    text += fmt::format(" {}", digests(state)[0]);
  }
  return text;
}

std::vector<Digest> Frames::input_digests(std::span<const Time> starts, Hours step, int64_t steps) {
  std::map<Time, Digest> known;  // Neighbouring starts share their analyses.
  const int64_t count = 2 + (boundary_.driven_by_analyses() ? steps : 0);
  for (const Time start : starts) {
    for (const Time time : times_of(start, step, -1, count)) known[time] = 0;
  }
  std::vector<Time> times;
  times.reserve(known.size());
  for (const auto& [time, unset] : known) times.push_back(time);
  const auto found = digests(frames(times));
  for (size_t i = 0; i < times.size(); ++i) known[times[i]] = found[i];

  std::vector<Digest> result;
  for (const Time start : starts) {
    auto text = to_string(start);
    for (const Time time : times_of(start, step, -1, count))
      text += fmt::format(" {}", known[time]);
    result.push_back(digest(text + driver_digests(start, step, steps)));
  }
  return result;
}

}  // namespace australis::forecast
