#include <fmt/ranges.h>

#include <algorithm>

#include "australis/forecast/check.h"
#include "australis/forecast/forecaster.h"
#include "australis/score/source.h"
#include "score/digest.h"

namespace australis::score {
namespace {

std::string identify(const model::Model& model, const ops::Compute& compute,
                     const ModelOptions& options) {
  std::vector<std::string> names;
  std::vector<at::Tensor> tensors;
  const auto add = [&](const weights::Tensors& named) {
    for (const auto& [name, tensor] : named) {
      names.push_back(name);
      tensors.push_back(tensor.cpu());
    }
  };
  add(model.parameters);
  if (const auto& adapter = model.adapter) {
    names.push_back(fmt::format("{} {}", adapter->rank, adapter->alpha));
    for (const auto& layer : adapter->layers) names.push_back(layer.first);
    for (const auto& replacement : adapter->replacements) names.push_back(replacement.first);
    for (const auto& tensor : adapter->tensors()) tensors.push_back(tensor.cpu());
  }
  return fmt::format("{}", std::tuple(model.preset.name, model.wrap_longitude, names,
                                      digests(tensors), to_string(compute), options.check));
}

std::string describe(const model::Model& model, const ModelOptions& options) {
  std::vector parts{"Preset " + model.preset.name};
  if (!options.description.empty()) parts.push_back(options.description);
  if (model.adapter) {
    const auto& made = model.adapter->provenance;
    std::vector<std::string> periods;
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
      : Source({.name = std::move(name),
                .description = describe(model, options),
                .identity = identify(model, compute, options)}),
        forecaster_(model, frames, compute),
        check_(options.check) {
    facts_.step = forecaster_.step();
    facts_.history = forecaster_.step();
    facts_.batch_size = forecaster_.batch_size();
    if (model.adapter) facts_.training_periods = model.adapter->provenance.training_periods;
  }

  std::vector<std::string> forecast(const Batch& batch, std::span<const Hours> leads,
                                    const Receiver& receive) override {
    const auto region = forecaster_.frames().dataset().region();
    std::vector<std::string> divergence(batch.starts.size());
    forecaster_.run(batch.starts, leads.back() / facts_.step,
                    [&](int64_t step, const at::Tensor& state) {
                      const Hours lead = step * facts_.step;
                      if (std::ranges::binary_search(leads, lead)) receive(lead, region.of(state));
                      if (check_) find_divergence(state, batch.starts, lead, divergence);
                    });
    return divergence;
  }

 private:
  // One look at the whole batch serves while all is well.
  void find_divergence(const at::Tensor& state, std::span<const Time> starts, Hours lead,
                       std::span<std::string> found) const {
    if (std::ranges::count(found, "") == 0) return;
    const auto& dataset = forecaster_.frames().dataset();
    const auto flaw =
        forecast::find_unphysical(state, dataset.layout(), dataset.grid(), starts, lead);
    if (!flaw) return;
    if (starts.size() == 1) {
      found[0] = *flaw;
      return;
    }
    for (int64_t i = 0; i < std::ssize(starts); ++i) {
      find_divergence(state.narrow(0, i, 1), starts.subspan(i, 1), lead, found.subspan(i, 1));
    }
  }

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
