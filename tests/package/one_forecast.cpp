// Makes one forecast with what `australis demo` left in a folder.
#include <australis/forecast/forecast.h>

#include <iostream>

int main(int argc, char** argv) try {
  using namespace australis;
  if (argc != 3) throw std::invalid_argument("Usage: one_forecast DEMO_FOLDER OUTPUT_FOLDER");
  const std::filesystem::path demo = argv[1];

  auto model = model::load_model(model::preset("tiny"), demo / "simulated-base.safetensors");
  model::attach_adapter(model, demo / "adapter");
  const auto dataset = data::open_dataset(
      {.files = {demo / "simulated-weather.nc"}, .layout = model.adapter->provenance.layout});

  forecast::Forecaster forecaster(model, std::make_shared<forecast::Frames>(dataset),
                                  ops::choose_compute());
  const auto paths = forecast::write_forecasts(
      forecaster,
      {.period = parse_period("2021-02-10T00", "2021-02-10T00"), .steps = 8, .folder = argv[2]});
  std::cout << paths.front().string() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
