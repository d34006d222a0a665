#include <ATen/ATen.h>

#include "australis/core/error.h"
#include "australis/forecast/driver.h"
#include "score/sums.h"

namespace australis::score {
namespace {

class DriverSource : public Source {
 public:
  DriverSource(std::shared_ptr<forecast::Frames> frames, Hours step)
      : Source(
            {.name = "driver",
             .description = "The forecasts that drive the ring: " + frames->boundary().driver_name,
             .identity = "driver",
             .step = step}),
        frames_(std::move(frames)) {
    const auto& driver = *frames_->boundary().driver;
    facts_.members = driver.members();
    if (driver.layout().size() != frames_->dataset().layout().size())
      facts_.layout = driver.layout();
    facts_.set_caveats(frames_->boundary().driver_provenance.caveats);
  }

  bool has(Time start, std::span<const Hours> leads) const override {
    return forecast::is_driven(*frames_, start, facts_.step, leads.back() / facts_.step);
  }

  std::string other_inputs(Time start, std::span<const Hours> leads) const override {
    return forecast::driver_digests(*frames_, start, facts_.step, leads.back() / facts_.step,
                                    facts_.members);
  }

  std::vector<std::string> forecast(const Batch& batch, std::span<const Hours> leads,
                                    const Receiver& receive) override {
    const auto rows = model::members_of(batch.starts, 0, facts_.members);
    for (const auto lead : leads) {
      auto states = forecast::driver_states(
          *frames_, rows, {facts_.step, lead / facts_.step, leads.back() / facts_.step});
      if (facts_.layout)
        states = states.index_select(
            1, at::tensor(frames_->dataset().layout().positions_of(*facts_.layout)));
      receive(lead, by_start(frames_->region().of(states), facts_.members));
    }
    return {};
  }

 private:
  std::shared_ptr<forecast::Frames> frames_;
};

}  // namespace

std::shared_ptr<Source> driver_source(std::shared_ptr<forecast::Frames> frames, Hours step) {
  if (!frames->boundary().driver) {
    fail<ConfigError>(
        "`driver` is among the models to score, but boundary.driver names no forecast files. Set "
        "it, or leave `driver` out.");
  }
  return std::make_shared<DriverSource>(std::move(frames), step);
}

}  // namespace australis::score
