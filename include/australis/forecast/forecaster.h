#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "australis/forecast/frames.h"
#include "australis/model/noise.h"
#include "australis/ops/compute.h"

namespace australis::forecast {

struct Ensemble {
  int64_t members =
      1;  ///< Over 1 needs an ensemble adapter. With 1, such an adapter runs without noise.
  uint64_t seed = 0;
};

/// A model made ready for one grid and device, within the boundary of its Frames.
class Forecaster {
 public:
  /// Called after each step, counted from 1, with physical float32 (members, channels, rows,
  /// columns) on the whole grid and the model's device. The tensor is the receiver's to keep.
  using Receiver = std::function<void(int64_t step, const at::Tensor& state)>;

  /// An automatic precision is first tried from a start at or after `near`: see precision.h.
  Forecaster(const model::Model& model, std::shared_ptr<Frames> frames, const ops::Compute& compute,
             Time near = Time::min(), Ensemble ensemble = {});
  ~Forecaster();

  const model::Model& model() const;
  Frames& frames() const;
  const ops::Compute& compute() const;
  at::Device device() const;
  Hours step() const;
  int64_t members() const;
  /// The data's, less any variable that the model lacks, as a base model lacks rain, and with any
  /// that it gives without reading.
  const Layout& layout() const;
  /// The number of members, of whatever starts, that `run` handles best, given the device and its
  /// memory.
  int64_t batch_size() const;

  /// All that decides its forecasts, apart from the states that they read. Reads every weight.
  Provenance provenance() const;

  /// Rolls out some members, all a step at a time. Beyond a batch, each takes only its states'
  /// memory.
  void run(std::span<const model::Member> members, int64_t steps, const Receiver& receive);
  /// All the members of each start in turn.
  void run(std::span<const Time> starts, int64_t steps, const Receiver& receive);

  /// Looks at `states`, as `run` gave them after `step` of `steps`. For each member that has left
  /// the physical bounds or the region's climate, writes how in `found`, unless it holds a fault
  /// already.
  void note_divergence(const at::Tensor& states, std::span<const model::Member> members,
                       int64_t step, int64_t steps, std::span<std::string> found) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace australis::forecast
