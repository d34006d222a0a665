#include "australis/forecast/forecast.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <cmath>
#include <ranges>

#include "australis/core/error.h"
#include "australis/core/progress.h"
#include "australis/parallel/ranks.h"
#include "forecast/batch_writer.h"

namespace australis::forecast {
namespace {

// Stands for all that went into a file, so that a later run can tell whether it is its own.
constexpr const char* kInputsAttribute = "inputs_digest";

data::Attributes describe(const Forecaster& forecaster, data::Attributes attributes) {
  const auto& model = forecaster.model();
  attributes.emplace("model",
                     fmt::format("Aurora {}, {}", model.preset.name,
                                 model.tuning() != nullptr ? "fine-tuned" : "without an adapter"));
  attributes.emplace("boundary", forecaster.frames().boundary().description());
  if (model.tuning() == nullptr) return attributes;
  const auto& made = *model.tuning();
  std::vector<std::string> periods;
  periods.reserve(made.training_periods.size());
  for (const auto& period : made.training_periods) periods.push_back(to_string(period));
  attributes.emplace("base_fingerprint", made.base_fingerprint);
  attributes.emplace("trained_on", fmt::format("{}; {}; {}", made.training_data,
                                               to_string(made.region), fmt::join(periods, ", ")));
  return attributes;
}

bool is_finished(const BatchWriter::File& file) {
  if (!std::filesystem::exists(file.path)) return false;
  try {
    return data::read_attributes(file.path)[kInputsAttribute] ==
           file.header.attributes.at(kInputsAttribute);
  } catch (const Error& error) {
    spdlog::warn("Replacing a forecast that cannot be read: {}", error.what());
    return false;
  }
}

class Job {
 public:
  Job(Forecaster& forecaster, const ForecastOptions& options)
      : forecaster_(forecaster),
        frames_(forecaster.frames()),
        options_(options),
        interior_(frames_.boundary().interior(frames_.dataset().grid())),
        attributes_(describe(forecaster, options.attributes)),
        identity_(fmt::format("{} {} {}", forecaster.identity(), options.steps, options.check)) {}

  std::filesystem::path path_of(Time start) const {
    return options_.folder / (to_string(start) + ".nc");
  }

  std::vector<BatchWriter::File> files_of(std::span<const Time> starts) const {
    const Hours step = forecaster_.step();
    const auto inputs = frames_.input_digests(starts, step, options_.steps);
    std::vector<BatchWriter::File> files;
    for (size_t i = 0; i < starts.size(); ++i) {
      data::ForecastHeader header{.grid = frames_.dataset().grid().crop(interior_),
                                  .layout = forecaster_.layout(),
                                  .start = starts[i],
                                  .attributes = attributes_,
                                  .accumulation = frames_.dataset().accumulation()};
      for (int64_t number = 1; number <= options_.steps; ++number)
        header.times.push_back(starts[i] + number * step);
      header.attributes[kInputsAttribute] =
          fmt::format("{:016x}", digest(fmt::format("{} {}", identity_, inputs[i])));
      if (const auto& boundary = frames_.boundary(); boundary.driver) {
        header.attributes["boundary_run"] =
            to_string(*boundary.run_for(starts[i], step, options_.steps));
      }
      files.push_back({path_of(starts[i]), std::move(header)});
    }
    return files;
  }

  void write(std::vector<BatchWriter::File> files, Progress& progress) {
    std::vector<Time> starts;
    starts.reserve(files.size());
    for (const auto& file : files) starts.push_back(file.header.start);
    writer_.open(std::move(files));
    std::vector<std::string> faults(starts.size());
    forecaster_.run(starts, options_.steps, [&](int64_t step, const at::Tensor& states) {
      if (options_.check) forecaster_.note_divergence(states, starts, step, options_.steps, faults);
      for (size_t i = 0; i < starts.size(); ++i) {
        if (!faults[i].empty() && diverged_.emplace(starts[i], faults[i]).second)
          writer_.divert(i, aside() / path_of(starts[i]).filename());
      }
      writer_.append(interior_.of(states).contiguous());
      progress.advance(std::ssize(starts));
    });
  }

  void wait() { writer_.wait(); }

  /// Fails if any rank's forecasts diverged. All ranks call it.
  void require_sound(size_t starts) const {
    const auto count = std::llround(parallel::sum(static_cast<double>(diverged_.size())));
    if (count == 0) return;
    constexpr size_t kMostNamed = 20;
    for (const auto& [start, fault] : diverged_ | std::views::take(kMostNamed))
      spdlog::error("Diverged: {}.", fault);
    parallel::barrier();  // The first rank to fail ends them all.
    fail(
        "The model diverged from {} of {} starts{}. Those forecasts are put aside in {}, and any "
        "others are in {}. Train for longer, or use fewer steps or a boundary; for untrained "
        "weights, set forecast.check: false.",
        count, starts, diverged_.size() > kMostNamed ? ", of which the first are named above" : "",
        aside().string(), options_.folder.string());
  }

 private:
  std::filesystem::path aside() const {
    const auto folder = (std::filesystem::absolute(options_.folder) / "").parent_path();
    return folder.parent_path() / ("diverged-" + folder.filename().string());
  }

  Forecaster& forecaster_;
  Frames& frames_;
  const ForecastOptions& options_;
  Window interior_;
  data::Attributes attributes_;
  std::string identity_;
  BatchWriter writer_;
  std::map<Time, std::string> diverged_;
};

}  // namespace

std::vector<std::filesystem::path> write_forecasts(Forecaster& forecaster,
                                                   const ForecastOptions& options) {
  if (options.steps < 1)
    fail<ConfigError>("forecast.steps: expected at least 1, but found {}.", options.steps);
  const auto all_starts =
      forecaster.frames().forecast_starts(options.period, forecaster.step(), options.steps);
  const auto starts = parallel::share_of<Time>(all_starts);
  const size_t batch = options.batch_size > 0 ? options.batch_size : forecaster.batch_size();

  Job job(forecaster, options);
  if (options.before_writing) options.before_writing();
  std::vector<BatchWriter::File> waiting;
  int64_t finished = 0;
  Progress progress("Forecasting", std::ssize(starts) * options.steps, "steps");
  for (size_t first = 0; first < starts.size(); first += batch) {
    for (auto& file : job.files_of(starts.subspan(first, std::min(batch, starts.size() - first)))) {
      if (is_finished(file)) {
        ++finished;
        progress.advance(options.steps);
        continue;
      }
      waiting.push_back(std::move(file));
      if (waiting.size() == batch) job.write(std::exchange(waiting, {}), progress);
    }
  }
  if (!waiting.empty()) job.write(std::move(waiting), progress);
  job.wait();
  if (finished > 0) {
    spdlog::info("Skipped {} of {} starts, already made from the same weights and inputs.",
                 finished, starts.size());
  }
  job.require_sound(all_starts.size());
  std::vector<std::filesystem::path> paths;
  paths.reserve(all_starts.size());
  for (const Time start : all_starts) paths.push_back(job.path_of(start));
  return paths;
}

}  // namespace australis::forecast
