#include "forecast/forecast_folder.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include "australis/core/error.h"
#include "australis/forecast/driver.h"
#include "australis/forecast/starts.h"
#include "australis/io/files.h"

namespace australis::forecast {
namespace {

namespace fs = std::filesystem;

constexpr const char* kStart = "the start";
constexpr const char* kInputsAttribute = "inputs_digest";

// For people, and for other programs. Australis itself reads the Provenance.
formats::Attributes describe(const Forecaster& forecaster, formats::Attributes attributes) {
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

std::string describe(const Caveats& caveats, const Period& covered) {
  std::vector<std::string> clauses(caveats.notes.begin(), caveats.notes.end());
  if (caveats.future_analyses) clauses.emplace_back(kFutureAnalysesNote);
  if (caveats.overlaps_training(covered))
    clauses.emplace_back("or its driver was trained on these dates, which flatters it");
  std::string text;
  for (const auto& clause : clauses)
    text += fmt::format("{}The model {}.", text.empty() ? "" : " ", clause);
  return text;
}

}  // namespace

ForecastFolder::ForecastFolder(Forecaster& forecaster, const ForecastOptions& options)
    : forecaster_(forecaster),
      options_(options),
      cells_(forecaster.frames().boundary().interior(forecaster.frames().dataset().grid())),
      provenance_(forecaster.provenance()),
      attributes_(describe(forecaster, options.attributes)) {
  provenance_.inputs.insert(options.provenance.inputs.begin(), options.provenance.inputs.end());
  provenance_.caveats.add(options.provenance.caveats);
  provenance_.inputs["the steps"] = std::to_string(options.steps);
  provenance_.inputs["the check"] = options.check ? "on" : "off";
  attributes_["experiment_id"] = provenance_.id();
  for (const auto& note : provenance_.caveats.notes) spdlog::warn("The model {}.", note);
}

fs::path ForecastFolder::path_of(Time start) const {
  return options_.folder / (to_string(start) + ".nc");
}

fs::path ForecastFolder::beside(const std::string& prefix) const {
  const auto folder = (fs::absolute(options_.folder) / "").parent_path();
  return folder.parent_path() / (prefix + folder.filename().string());
}

BatchWriter::File ForecastFolder::file_of(Time start) const {
  auto& frames = forecaster_.frames();
  const auto& boundary = frames.boundary();
  const Hours step = forecaster_.step();
  const int64_t steps = options_.steps;
  data::ForecastHeader header{.grid = frames.dataset().grid().crop(cells_),
                              .layout = forecaster_.layout(),
                              .start = start,
                              .attributes = attributes_,
                              .accumulation = frames.dataset().accumulation(),
                              .members = forecaster_.members()};
  for (int64_t number = 1; number <= steps; ++number) header.times.push_back(start + number * step);

  auto states = driver_digests(frames, start, step, steps, forecaster_.members());
  const SampleSpan read{.step = step, .steps_after = boundary.driven_by_analyses() ? steps : 0};
  for (const auto& summary : frames.summaries(read.times(start))) states += to_hex(summary.digest);
  auto provenance = provenance_;
  provenance.inputs[kStart] = fmt::format("{} {}", to_string(start), to_hex(digest(states)));
  header.attributes[kProvenanceKey] = provenance.to_text();
  header.attributes[kInputsAttribute] = provenance.id();
  if (auto text = describe(provenance.caveats, {start, header.times.back()}); !text.empty())
    header.attributes["caveats"] = std::move(text);
  if (boundary.driver)
    header.attributes["boundary_run"] = to_string(*boundary.run_for(start, step, steps));
  return {path_of(start), std::move(header)};
}

bool ForecastFolder::keep_or_move_aside(const BatchWriter::File& file) {
  if (!fs::exists(fs::symlink_status(file.path))) return false;
  std::string experiment = "unknown";
  try {
    if (const auto found = data::provenance_of(file.path, formats::read_attributes(file.path))) {
      const bool same = found->id() == file.header.attributes.at(kInputsAttribute);
      if (same && formats::has_its_values(file.path)) return true;
      experiment = same ? "changed" : found->id({kStart});
    }
  } catch (const Error& error) {
    spdlog::warn("{}", error.what());
  }
  const auto aside = beside("earlier-") / experiment;
  io::move_aside(file.path, aside);
  ++moved_[aside];
  return false;
}

fs::path ForecastFolder::place_for_diverged(BatchWriter::File file) {
  file.path = beside("diverged-") / file.path.filename();
  keep_or_move_aside(file);
  return file.path;
}

void ForecastFolder::report_moves() const {
  for (const auto& [aside, count] : moved_) {
    spdlog::warn("Moved {} files that are not this experiment's forecasts to {}.", count,
                 aside.string());
  }
}

}  // namespace australis::forecast
