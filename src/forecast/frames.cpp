#include "australis/forecast/frames.h"

#include <ATen/ATen.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "australis/core/error.h"
#include "australis/core/memory.h"
#include "australis/core/progress.h"
#include "australis/ops/graph.h"
#include "australis/parallel/ranks.h"
#include "forecast/flaws.h"

namespace australis::forecast {
namespace {

constexpr int64_t kReadBytes = int64_t{192} << 20;  // Enough to span a file's chunks in time.
constexpr int64_t kMostRemarks = 10;

void check_driver(const Boundary& boundary, const data::Dataset& dataset) {
  const auto& grid = boundary.driver->grid();
  const auto channels = boundary.driver->layout().channels();
  if (grid != dataset.grid() || (channels != dataset.layout().channels() &&
                                 channels != dataset.layout().inputs().channels())) {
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
  dataset_->grid().validate();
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
    const auto of_states = digests(states.unbind());
    const std::lock_guard lock(mutex_);
    for (int64_t i = 0; i < std::ssize(absent); ++i) {
      found[absent[i]] = states[i];
      summaries_[absent[i]] = {flaws[i], of_states[i]};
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

std::vector<Frames::Summary> Frames::summaries(std::span<const Time> times) {
  std::vector<Time> unread;
  {
    const std::lock_guard lock(mutex_);
    std::ranges::copy_if(times, std::back_inserter(unread),
                         [&](Time time) { return !summaries_.contains(time); });
  }
  const size_t at_once = std::max<int64_t>(kReadBytes / state_bytes_, 1);
  std::optional<Progress> progress;
  if (unread.size() > at_once) progress.emplace("Checking the data", std::ssize(unread), "times");
  for (size_t first = 0; first < unread.size(); first += at_once) {
    const auto read =
        frames(std::span(unread).subspan(first, std::min(at_once, unread.size() - first)));
    if (progress) progress->advance(std::ssize(read));
  }
  const std::lock_guard lock(mutex_);
  std::vector<Summary> all;
  all.reserve(times.size());
  for (const Time time : times) all.push_back(summaries_.at(time));
  return all;
}

at::Tensor Frames::driver_state(const DriverKey& key) {
  const auto& [run, time, member] = key;
  auto state = boundary_.driver->read_member(run, {&time, 1}, member);
  if (const auto& own = boundary_.driver->layout(); own.size() != dataset_->layout().size())
    state = state.index_select(1, at::tensor(own.positions_of(dataset_->layout())));
  const auto flaw_in = [&] { return find_flaws(state, {&time, 1}, dataset_->layout())[0]; };
  const auto as_read = flaw_in();
  const int64_t filled = as_read.empty() ? 0 : fill_isolated_gaps(state[0]);
  const std::lock_guard lock(mutex_);
  if (driver_summaries_.contains(key)) return state[0];
  const auto flaw = as_read.empty() ? "" : flaw_in();
  driver_summaries_[key] = {flaw, digests(state)[0]};
  if (!as_read.empty()) {
    const auto level =
        ++driver_remarks_ <= kMostRemarks ? spdlog::level::warn : spdlog::level::debug;
    spdlog::log(level, "boundary.driver: the run from {} has {}. {}{}", to_string(run), as_read,
                flaw.empty()
                    ? fmt::format("Filled {} isolated cells from their neighbours.", filled)
                    : "The gap is too large to fill, so starts that need it are skipped.",
                driver_remarks_ == kMostRemarks ? " Any more such gaps are treated alike." : "");
  }
  return state[0];
}

Frames::Summary Frames::driver_summary(const DriverKey& key) {
  std::unique_lock lock(mutex_);
  if (!driver_summaries_.contains(key)) {
    lock.unlock();
    driver_state(key);
    lock.lock();
  }
  return driver_summaries_.at(key);
}

at::Tensor Frames::sequences(std::span<const Time> starts, Hours step, int64_t first, int64_t count,
                             at::Device device) {
  std::vector<Time> times;
  for (int64_t i = first; i < first + count; ++i) {
    for (const Time start : starts) times.push_back(start + i * step);
  }
  const auto states = frames(times);
  for (const auto& summary : summaries(times)) {
    if (!summary.flaw.empty()) fail("Cannot use the data: it has {}.", summary.flaw);
  }
  return ops::stack_on(device, states).unflatten(0, {count, std::ssize(starts)});
}

}  // namespace australis::forecast
