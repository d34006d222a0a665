#include "train/replay_buffer.h"

#include <ATen/ATen.h>

#include "australis/core/error.h"
#include "australis/core/memory.h"
#include "australis/model/preset.h"

namespace australis::train {

ReplayBuffer::ReplayBuffer(int64_t size, const data::Dataset& dataset, Hours step) : step_(step) {
  const std::vector shape{size, model::kHistory, dataset.layout().size(), dataset.grid().rows(),
                          dataset.grid().columns()};
  const auto bytes = static_cast<double>(c10::multiply_integers(shape)) * sizeof(float);
  if (const auto free = static_cast<double>(available_host_memory()); bytes > free) {
    fail("train.replay_buffer: {} forecasts take {:.1f} GiB, but {:.1f} GiB is free. Lower it.",
         size, bytes / kGibibyte, free / kGibibyte);
  }
  drawn_ = at::zeros({1}, at::kLong);
  leads_ = at::zeros({size}, at::kLong);
  times_ = at::zeros({size}, at::kLong);
  histories_ = at::zeros(shape);
}

std::vector<ReplayBuffer::Draw> ReplayBuffer::draw(std::span<const Time> starts, int64_t longest,
                                                   int64_t skipped) const {
  constexpr int64_t kStagger = 10'007;  // A prime, so that the slots' turns cover any length.
  const int64_t size = leads_.numel();
  int64_t count = drawn_.item<int64_t>() + skipped;
  std::vector<Draw> draws;
  for (const Time start : starts) {
    const int64_t slot = count % size;
    const int64_t round = count++ / size;
    const auto lead = leads_[slot].item<int64_t>();
    const bool begins = lead == 0 || lead >= longest || (round + slot * kStagger) % longest == 0;
    draws.push_back(begins ? Draw{slot, 0, start}
                           : Draw{slot, lead, Time(Time::duration(times_[slot].item<int64_t>()))});
  }
  return draws;
}

void ReplayBuffer::recall(const Draw& draw, const at::Tensor& history) const {
  if (draw.lead > 0) history.copy_(histories_[draw.slot]);
}

void ReplayBuffer::advance(std::span<const Draw> draws, std::span<const at::Tensor> histories) {
  for (size_t i = 0; i < draws.size(); ++i) {
    const auto& [slot, lead, time] = draws[i];
    leads_[slot].fill_(lead + 1);
    times_[slot].fill_((time + step_).time_since_epoch().count());
    histories_[slot].copy_(histories[i]);
  }
  drawn_ += std::ssize(draws);
}

weights::Tensors ReplayBuffer::state() const {
  return {{"replay/drawn", drawn_},
          {"replay/leads", leads_},
          {"replay/times", times_},
          {"replay/histories", histories_}};
}

}  // namespace australis::train
