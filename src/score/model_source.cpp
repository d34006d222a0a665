#include <fmt/ranges.h>

#include <algorithm>

#include "australis/core/digest.h"
#include "australis/core/error.h"
#include "australis/forecast/check.h"
#include "australis/forecast/driver.h"
#include "australis/forecast/forecaster.h"
#include "australis/score/source.h"
#include "score/sums.h"

namespace australis::score {
namespace {

std::string describe(const model::Model& model, const ModelOptions& options) {
  std::vector parts{"Preset " + model.preset.name};
  if (!options.description.empty()) parts.push_back(options.description);
  if (model.tuning() != nullptr) {
    const auto& made = *model.tuning();
    std::vector<std::string> periods;
    periods.reserve(made.training_periods.size());
    for (const auto& period : made.training_periods) periods.push_back(to_string(period));
    parts.push_back(fmt::format("fine-tuned over {} on {}", to_string(made.region),
                                fmt::join(periods, " and ")));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

class ModelSource : public Source {
 public:
  ModelSource(std::string name, const model::Model& model,
              const std::shared_ptr<forecast::Frames>& frames, const ops::Compute& compute,
              const ModelOptions& options)
      : Source({.name = std::move(name), .description = describe(model, options)}),
        forecaster_(model, frames, compute, options.near),
        check_(options.check) {
    if (forecaster_.layout() != frames->dataset().layout()) facts_.layout = forecaster_.layout();
    const auto summed = frames->dataset().accumulation();
    if (rain_channel(forecaster_.layout()) && summed != forecaster_.step()) {
      fail<ConfigError>(
          "'{}' gives rain over {} h, but the analyses are read with sums over {} h. Score it with "
          "its own model.preset.",
          facts_.name, forecaster_.step().count(), summed.count());
    }
    auto provenance = forecaster_.provenance();
    provenance.inputs["the check"] = options.check ? "on" : "off";
    facts_.identity = provenance.id();
    facts_.set_caveats(provenance.caveats);
    facts_.step = forecaster_.step();
    facts_.history = forecaster_.step();
    facts_.batch_size = forecaster_.batch_size();
  }

  bool has(Time start, std::span<const Hours> leads) const override {
    return forecast::is_driven(forecaster_.frames(), start, facts_.step,
                               leads.back() / facts_.step);
  }

  std::string other_inputs(Time start, Hours horizon) const override {
    return forecast::driver_digests(forecaster_.frames(), start, facts_.step,
                                    horizon / facts_.step);
  }

  std::vector<std::string> forecast(const Batch& batch, std::span<const Hours> leads,
                                    const Receiver& receive) override {
    const int64_t steps = leads.back() / facts_.step;
    std::vector<std::string> divergence(batch.starts.size());
    forecaster_.run(batch.starts, steps, [&](int64_t step, const at::Tensor& state) {
      if (check_) forecaster_.note_divergence(state, batch.starts, step, steps, divergence);
      const Hours lead = step * facts_.step;
      if (!std::ranges::binary_search(leads, lead)) return;
      forecast::floor_at_zero(state, forecaster_.layout());
      receive(lead, forecaster_.frames().region().of(state));
    });
    return divergence;
  }

 private:
  forecast::Forecaster forecaster_;
  bool check_;
};

}  // namespace

std::shared_ptr<Source> model_source(std::string name, const model::Model& model,
                                     const std::shared_ptr<forecast::Frames>& frames,
                                     const ops::Compute& compute, const ModelOptions& options) {
  return std::make_shared<ModelSource>(std::move(name), model, frames, compute, options);
}

}  // namespace australis::score
