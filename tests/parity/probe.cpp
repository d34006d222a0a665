// Shows tests/python/parity what the command line cannot: gradients, presets at reduced depth, and
// the base weights after training. Tensors come and go as safetensors files.
#include <ATen/ATen.h>

#include "australis/core/error.h"
#include "australis/forecast/forecaster.h"
#include "australis/forecast/precision.h"
#include "australis/train/objective.h"
#include "json_program.h"

namespace {

using namespace australis;
using nlohmann::json;
using weights::Tensors;

std::vector<double> to_vector(const at::Tensor& values) {
  const auto wide = values.to(at::kDouble).contiguous();
  return {wide.data_ptr<double>(), wide.data_ptr<double>() + wide.numel()};
}

class Probe {
 public:
  explicit Probe(const json& request)
      : request_(request),
        inputs_(weights::read_tensors(text("inputs")).tensors),
        compute_(ops::choose_compute(text("device"), text("precision"))),
        steps_(request.at("steps")) {
    auto preset = model::preset(text("preset"));
    preset.depths = request.value("depths", preset.depths);
    model_ = model::load_model(preset, text("checkpoint"));

    std::vector<Time> times;
    for (const auto& time : request.at("times"))
      times.push_back(parse_time(time.get<std::string>()));
    for (const auto& index : request.at("starts")) starts_.push_back(times.at(index));
    const auto& lists = request.at("layout");
    frames_ = std::make_shared<forecast::Frames>(
        data::in_memory({.grid = {to_vector(take("latitudes")), to_vector(take("longitudes"))},
                         .layout = {lists.at(0), lists.at(1), lists.at(2), lists.at(3)},
                         .times = times,
                         .values = take("values"),
                         .statics = take("statics")}));
  }

  Tensors run() {
    const auto job = text("job");
    if (job == "gradients") return gradients();
    if (job == "train") return training();
    return {{"forecast", forecast_of(model_)},
            {"preset_depths", at::tensor(model::preset(text("preset")).depths)}};
  }

 private:
  std::string text(const char* key) const { return request_.at(key); }

  at::Tensor take(const std::string& name) {
    auto entry = inputs_.extract(name);
    if (!entry) fail("The inputs hold no {}.", name);
    return entry.mapped();
  }

  // (starts, steps, channels, rows, columns).
  at::Tensor forecast_of(const model::Model& model) const {
    std::vector<at::Tensor> states;
    forecast::Forecaster(model, frames_, compute_)
        .run(starts_, steps_, [&](int64_t, const at::Tensor& state) { states.push_back(state); });
    return at::stack(states, 1).cpu();
  }

  model::Adapter new_adapter() const {
    const std::vector<std::string> targets = request_.at("targets");
    return model::new_adapter(model_,
                              targets.empty() ? model::LoraOptions::all_weights()
                                              : model::LoraOptions{.targets = targets},
                              0);
  }

  Tensors gradients() {
    auto& adapter = model_.adapter.emplace(new_adapter());
    compute_ = forecast::training_compute(model_, *frames_, compute_, starts_.front());
    Tensors trained;
    const auto enrol = [&](const std::string& name, at::Tensor& tensor, const at::Tensor& value) {
      tensor = value.to(compute_.device).set_requires_grad(true);
      tensor.mutable_grad() = at::zeros_like(tensor);
      trained[name] = tensor;
    };
    for (auto& [name, layer] : adapter.layers) {
      enrol(name + ".a", layer.a, take(name + ".a").clone());
      enrol(name + ".b", layer.b, take(name + ".b").clone());
    }
    for (auto& [name, tensor] : adapter.replacements) enrol(name, tensor, tensor);

    const auto& dataset = frames_->dataset();
    const auto device = compute_.device;
    model::Network network(model_, dataset.grid(), dataset.layout(), dataset.statics(), compute_);
    const train::Objective objective(network, dataset, {}, device);
    const bool recompute = request_.value("recompute", false);
    const auto loss = objective(
        frames_->sequences(starts_, model_.preset.step, -1, model::kHistory + steps_, device),
        network.time_codes(starts_, steps_).to(device),
        at::ones({std::ssize(starts_)}, at::device(device)) / std::ssize(starts_),
        {.steps = recompute ? steps_ - 1 : 0, .blocks = recompute});
    // As in training, fp16's gradients are scaled up on their way back.
    const double scale = compute_.needs_loss_scale() ? 1 << 14 : 1;
    (loss * scale).backward();
    network.finish_gradients();

    Tensors results{{"loss", loss.detach().cpu()}};
    for (const auto& [name, tensor] : trained) results[name] = tensor.grad().cpu() / scale;
    return results;
  }

  Tensors training() {
    Tensors results{{"base_before", forecast_of(model_)}};
    const auto& times = frames_->dataset().times();
    model_.adapter = new_adapter();
    train::train(
        model_, frames_, compute_,
        {.period = {times.front(), times.back()}, .rollout_steps = steps_, .max_steps = 2});
    results["tuned"] = forecast_of(model_);
    model_.adapter.reset();
    results["base_after"] = forecast_of(model_);
    return results;
  }

  json request_;
  Tensors inputs_;
  ops::Compute compute_;
  int64_t steps_;
  model::Model model_;
  std::vector<Time> starts_;
  std::shared_ptr<forecast::Frames> frames_;
};

void probe(const json& request) {
  weights::write_safetensors(request.at("results").get<std::string>(), {Probe(request).run()});
}

}  // namespace

int main(int count, char** arguments) { return tools::run_json_program(count, arguments, probe); }
