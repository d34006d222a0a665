#include "australis/forecast/rollout.h"

#include <ATen/ATen.h>

#include <utility>

namespace australis::forecast {

void roll_out(const Advance& advance, const at::Tensor& history, int64_t steps,
              const Forcing& forcing,
              const std::function<void(int64_t step, const at::Tensor& state)>& receive) {
  auto previous = history[0];
  auto current = history[1];
  for (int64_t step = 0; step < steps; ++step) {
    previous = std::exchange(current, advance(step, previous, current));
    if (forcing.shares.defined()) current = current.lerp(forcing.state(step + 1), forcing.shares);
    receive(step + 1, current);
  }
}

}  // namespace australis::forecast
