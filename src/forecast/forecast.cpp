#include "australis/forecast/forecast.h"

#include <fmt/ranges.h>

#include "australis/core/error.h"
#include "australis/core/progress.h"
#include "forecast/batch_writer.h"

namespace australis::forecast {
namespace {

data::Attributes describe(const model::Model& model, data::Attributes attributes) {
  attributes.emplace("model", fmt::format("Aurora {}, {}", model.preset.name,
                                          model.adapter ? "fine-tuned" : "without an adapter"));
  if (!model.adapter) return attributes;
  const auto& made = model.adapter->provenance;
  std::vector<std::string> periods;
  for (const auto& period : made.training_periods) periods.push_back(to_string(period));
  attributes.emplace("base_fingerprint", made.base_fingerprint);
  attributes.emplace("trained_on", fmt::format("{}; {}; {}", made.training_data,
                                               to_string(made.region), fmt::join(periods, ", ")));
  return attributes;
}

}  // namespace

std::vector<std::filesystem::path> write_forecasts(Forecaster& forecaster,
                                                   const ForecastOptions& options) {
  if (options.steps < 1)
    fail<ConfigError>("forecast.steps: expected at least 1, but found {}.", options.steps);
  auto& frames = forecaster.frames();
  const auto& boundary = frames.boundary();
  const auto interior = boundary.interior(frames.dataset().grid());
  const auto grid = frames.dataset().grid().crop(interior);
  const auto all_starts = frames.forecast_starts(options.period, forecaster.step(), options.steps);
  auto attributes = describe(forecaster.model(), options.attributes);
  attributes["boundary"] = boundary.description();
  const size_t batch = options.batch_size > 0 ? options.batch_size : forecaster.batch_size();

  std::vector<std::filesystem::path> paths;
  BatchWriter writer;
  Progress progress("Forecasting", std::ssize(all_starts) * options.steps, "steps");
  for (size_t first = 0; first < all_starts.size(); first += batch) {
    const auto starts =
        std::span(all_starts).subspan(first, std::min(batch, all_starts.size() - first));
    std::vector<BatchWriter::File> files;
    for (const Time start : starts) {
      std::vector<Time> times;
      for (int64_t step = 1; step <= options.steps; ++step)
        times.push_back(start + step * forecaster.step());
      paths.push_back(options.folder / (to_string(start) + ".nc"));
      if (boundary.driver)
        attributes["boundary_run"] =
            to_string(*boundary.run_for(start, forecaster.step(), options.steps));
      files.push_back(
          {paths.back(),
           {grid, forecaster.layout(), start, times, attributes, frames.dataset().accumulation()}});
    }
    writer.open(std::move(files));
    forecaster.run(starts, options.steps, [&](int64_t step, const at::Tensor& states) {
      if (options.check) {
        if (const auto fault = forecaster.find_divergence(states, starts, step, options.steps)) {
          fail(
              "The model diverged: {}. Use fewer steps or a boundary; for untrained weights, set "
              "forecast.check: false.",
              *fault);
        }
      }
      writer.append(interior.of(states).contiguous());
      progress.advance(std::ssize(starts));
    });
  }
  writer.wait();
  return paths;
}

}  // namespace australis::forecast
