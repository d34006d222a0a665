#include "australis/core/error.h"
#include "australis/forecast/driver.h"
#include "australis/score/source.h"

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
    facts_.set_caveats(frames_->boundary().driver_provenance.caveats);
  }

  bool has(Time start, std::span<const Hours> leads) const override {
    return forecast::is_driven(*frames_, start, facts_.step, leads.back() / facts_.step);
  }

  std::string other_inputs(Time start, Hours horizon) const override {
    return forecast::driver_digests(*frames_, start, facts_.step, horizon / facts_.step);
  }

  std::vector<std::string> forecast(const Batch& batch, std::span<const Hours> leads,
                                    const Receiver& receive) override {
    for (const auto lead : leads) {
      receive(lead, frames_->region().of(forecast::driver_states(
                        *frames_, batch.starts, facts_.step, lead / facts_.step,
                        leads.back() / facts_.step, batch.analyses.device())));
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
