#pragma once

#include <c10/core/Device.h>

#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "australis/core/digest.h"
#include "australis/forecast/boundary.h"

namespace australis::forecast {

/// The states that a sample needs: from `steps_before` its start to `steps_after` it.
struct SampleSpan {
  Hours step{6};
  int64_t steps_after = 0;
  /// Whether all of them must lie in the period, as in training, or only the start.
  bool within_period = false;
  int64_t steps_before = 1;
};

/// What models are fed: a Dataset behind a cache of bounded size, and the boundary that every model
/// on it gets. Any thread may call it.
class Frames {
 public:
  explicit Frames(std::shared_ptr<const data::Dataset> dataset, int64_t cache_bytes = 256 << 20,
                  Boundary boundary = {});

  /// A GPU outruns any reader, so for one the cache grows to a third of the free memory.
  void fit_cache_to(at::Device device);

  const data::Dataset& dataset() const { return *dataset_; }
  const Boundary& boundary() const { return boundary_; }
  /// Boundary::region: the cells that losses and scores cover.
  Window region() const { return region_; }

  /// The starts in `period`, on multiples of 6 hours, whose states are all there and complete.
  /// Logs what spoils the others, and fails if none is left.
  std::vector<Time> usable_starts(const Period& period, const SampleSpan& span);

  /// Whether the data has that time, with no missing value.
  bool is_complete(Time time);

  /// Physical float32 (count, starts, channels, rows, columns): for each start, the states from
  /// `first` steps after it. Fails on a missing value.
  at::Tensor sequences(std::span<const Time> starts, Hours step, int64_t first, int64_t count,
                       at::Device device);

  /// As usable_starts, for forecasts: the ring's driver must have all their steps.
  std::vector<Time> forecast_starts(const Period& period, Hours step, int64_t steps);
  /// Physical (starts, channels, rows, columns): the driver's states after step `number` of
  /// `steps`.
  at::Tensor driver_states(std::span<const Time> starts, Hours step, int64_t number, int64_t steps,
                           at::Device device);
  /// Stands for the states that the driver gives one start. Empty without a driver.
  std::string driver_digests(Time start, Hours step, int64_t steps);
  /// For each start, a digest of all the states that its forecast reads, the driver's included.
  std::vector<Digest> input_digests(std::span<const Time> starts, Hours step, int64_t steps);

 private:
  /// One (channels, rows, columns) tensor a time, from the cache or else read.
  std::vector<at::Tensor> frames(std::span<const Time> times);
  std::string flaw(Time time);
  void set_capacity(int64_t bytes);

  std::shared_ptr<const data::Dataset> dataset_;
  Boundary boundary_;
  Window region_;
  int64_t state_bytes_;
  int64_t capacity_ = 0;  ///< In states.
  std::mutex mutex_;
  std::map<Time, at::Tensor> cached_;
  std::list<Time> arrivals_;
  std::map<Time, std::string> flaws_;  ///< For each time read so far; empty where it is complete.
};

}  // namespace australis::forecast
