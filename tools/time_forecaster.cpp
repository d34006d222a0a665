// Times roll-outs that write no files, and prints {"seconds": [...]}.
#include <ATen/ATen.h>

#include <chrono>
#include <cmath>

#include "australis/core/error.h"
#include "australis/forecast/forecaster.h"
#include "json_program.h"

namespace {

using namespace australis;
using Clock = std::chrono::steady_clock;

constexpr int kWarmUps = 3;

void time_forecaster(const nlohmann::json& request) {
  const auto text = [&](const char* key) { return request.at(key).get<std::string>(); };
  const int64_t batch = request.at("batch");
  const int64_t steps = request.at("steps");
  const int repeats = request.at("repeats");

  // An adapter is folded into the weights beforehand, so it would change no timing.
  const auto model = model::load_model(model::preset(text("preset")), text("checkpoint"));
  const auto dataset = data::open_dataset({.files = request.at("files"),
                                           .layout = {.levels = request.at("levels")},
                                           .patch = model.preset.patch});
  forecast::Forecaster forecaster(model, std::make_shared<forecast::Frames>(dataset),
                                  ops::choose_compute(text("device"), text("precision")));
  const auto starts = std::span(dataset->times()).subspan(1, batch);

  std::vector<double> seconds;
  for (int run = -kWarmUps; run < repeats; ++run) {
    const auto began = Clock::now();
    at::Tensor last;
    forecaster.run(starts, steps, [&](int64_t, const at::Tensor& state) { last = state; });
    const auto value = last.flatten()[-1].item<float>();  // Waits for the device.
    if (run >= 0) seconds.push_back(std::chrono::duration<double>(Clock::now() - began).count());
    if (!std::isfinite(value)) fail("The forecast is not finite.");
  }
  std::cout << nlohmann::json{{"seconds", seconds}} << '\n';
}

}  // namespace

int main(int count, char** arguments) {
  return tools::run_json_program(count, arguments, time_forecaster);
}
