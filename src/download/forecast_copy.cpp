#include "download/forecast_copy.h"

namespace australis::download {

std::vector<Time> valid_times(Time start, Hours step, int64_t steps) {
  std::vector<Time> times(steps);
  for (int64_t index = 0; index < steps; ++index) times[index] = start + (index + 1) * step;
  return times;
}

void copy_forecast(const data::Forecasts& forecasts, Time start, const std::vector<Time>& times,
                   const Recipe& recipe, const std::filesystem::path& file) {
  data::ForecastWriter writer(file, {.grid = forecasts.grid(),
                                     .layout = forecasts.layout(),
                                     .start = start,
                                     .times = times,
                                     .attributes = recipe.attributes(),
                                     .accumulation = recipe.subset.accumulation});
  for (const Time time : times) writer.append(forecasts.read(start, {&time, 1}));
  writer.finish();
}

}  // namespace australis::download
