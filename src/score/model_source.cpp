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
  if (options.ensemble.members > 1)
    parts.push_back(fmt::format("{} members", options.ensemble.members));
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
        forecaster_(model, frames, compute, options.near, options.ensemble),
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
    facts_.members = forecaster_.members();
    facts_.batch_size = std::max<int64_t>(forecaster_.batch_size() / facts_.members, 1);
  }

  bool has(Time start, std::span<const Hours> leads) const override {
    return forecast::is_driven(forecaster_.frames(), start, facts_.step,
                               leads.back() / facts_.step);
  }

  std::string other_inputs(Time start, std::span<const Hours> leads) const override {
    return forecast::driver_digests(forecaster_.frames(), start, facts_.step,
                                    leads.back() / facts_.step, facts_.members);
  }

  std::vector<std::string> forecast(const Batch& batch, std::span<const Hours> leads,
                                    const Receiver& receive) override {
    const int64_t steps = leads.back() / facts_.step;
    const auto rows = model::members_of(batch.starts, 0, facts_.members);
    std::vector<std::string> divergence(rows.size());
    forecaster_.run(rows, steps, [&](int64_t step, const at::Tensor& state) {
      if (check_) forecaster_.note_divergence(state, rows, step, steps, divergence);
      const Hours lead = step * facts_.step;
      if (!std::ranges::binary_search(leads, lead)) return;
      forecast::floor_at_zero(state, forecaster_.layout());
      receive(lead, by_start(forecaster_.frames().region().of(state), facts_.members));
    });
    return first_of_each_start(divergence, facts_.members);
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
