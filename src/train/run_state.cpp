#include "train/run_state.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "australis/core/error.h"

namespace australis::train {

// The fields' names are the format's: rename one only with a new version.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Validation, step, loss)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RolloutStage, steps, until)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Replan, after_step, from_steps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Schedule, steps, replans, warmup_steps, stages, rollout_steps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recipe, schedule, learning_rate, whole_learning_rate,
                                   validation_stride, validation_epochs, variable_weights)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RaceTrial, learning_rate, loss)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Race, trial_steps, trials)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recomputation, steps, blocks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MemoryPlan, micro_batch, recomputation, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ExecutionSettings, on_cpu, backbone, perceiver,
                                                threads, plan, ranks, int8_gradients)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunState, step, finished, settings, seconds, last_loss,
                                   validations, choices)

namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr const char* kRecord = "australis_run";
constexpr const char* kMetrics = "metrics.csv";
constexpr const char* kErrors = "validation_errors";

// A path among the settings need not be UTF-8.
std::string dump(const json& record) {
  return record.dump(-1, ' ', false, json::error_handler_t::replace);
}

bool is_sound(const RunState& state) {
  if (state.step < 0 || state.choices.threads < 1 || state.choices.plan.micro_batch < 1)
    return false;
  if (!state.recipe) return state.first_format == 1 || (state.step == 0 && !state.finished);
  return state.recipe->schedule.steps >= std::max<int64_t>(state.step, 1) &&
         state.recipe->validation_stride >= 1 && state.recipe->validation_epochs >= 1;
}

RunState read_state(const fs::path& path) {
  auto file = weights::read_tensors(path);
  const auto record = json::parse(file.metadata[kRecord]);
  if (const int version = record.at("format_version"); version > kRunStateFormatVersion) {
    fail("It has format version {}, but this program reads up to {}: upgrade Australis.", version,
         kRunStateFormatVersion);
  }
  auto state = record.get<RunState>();
  if (file.metadata.contains(kProvenanceKey))
    state.numerics = Provenance::from_text(file.metadata[kProvenanceKey], path.string()).numerics;
  state.first_format = record.value("first_format", 1);
  state.race = record.value("race", Race());
  if (record.contains("recipe")) state.recipe = record.at("recipe").get<Recipe>();
  if (!is_sound(state)) fail("Its record is damaged.");
  if (const auto errors = file.tensors.extract(kErrors)) state.errors = errors.mapped().clone();
  for (const std::string start : record.value("selected", json::array()))
    state.selected.push_back(parse_time(start));
  state.selection_seconds = record.value("selection_seconds", 0.0);
  if (const auto text = file.tensors.extract(kMetrics)) {
    const auto bytes = text.mapped().contiguous();
    state.metrics.assign(static_cast<const char*>(bytes.const_data_ptr()), bytes.nbytes());
  }
  state.tensors = std::move(file.tensors);
  return state;
}

}  // namespace

const Validation& RunState::best() const {
  return *std::ranges::min_element(validations, {}, &Validation::loss);
}

void save_state(const fs::path& output_dir, const RunState& state) {
  json record = state;
  record["format_version"] = kRunStateFormatVersion;
  record["first_format"] = state.first_format;
  record["race"] = state.race;
  if (state.recipe) record["recipe"] = *state.recipe;
  for (const Time start : state.selected) record["selected"].push_back(australis::to_string(start));
  if (!state.selected.empty()) record["selection_seconds"] = state.selection_seconds;
  weights::TensorFile file{.metadata = {{kRecord, dump(record)},
                                        {kProvenanceKey, Provenance{state.settings}.to_text()}}};
  for (const auto& [name, tensor] : state.tensors) {
    file.tensors[name] = tensor.cpu();
    if (name.starts_with("values/") && !file.tensors[name].isfinite().all().item<bool>()) {
      fail(
          "After step {}, {} is no longer finite, so the last good state is kept. Lower "
          "train.learning_rate.",
          state.step, name);
    }
  }
  if (state.errors.defined()) file.tensors[kErrors] = state.errors;
  file.tensors[kMetrics] = at::tensor(
      at::ArrayRef(reinterpret_cast<const uint8_t*>(state.metrics.data()), state.metrics.size()));
  weights::write_safetensors(output_dir / kRunStateFile, file);
}

std::optional<RunState> load_state(const fs::path& output_dir) {
  const auto path = output_dir / kRunStateFile;
  if (output_dir.empty() || !fs::exists(path)) return std::nullopt;
  try {
    return read_state(path);
  } catch (const std::exception& error) {
    fail("Cannot use the run state {}: {} Restore it from a copy, or start again with --overwrite.",
         path.string(), error.what());
  }
}

std::optional<SavedRun> find_saved_run(const fs::path& output_dir) {
  return load_state(output_dir);
}

// A key that only one side has came with another release, or is the library's own.
void SavedRun::require_same(const std::map<std::string, std::string>& now) const {
  const auto changes = Provenance{now}.changes_from({settings});
  if (changes.empty()) return;
  fail<ConfigError>(
      "Cannot resume, since the configuration has changed: {}. Change it back, or start a new run "
      "in another output_dir; lora.start_from can take an adapter from this one.",
      fmt::join(changes, "; "));
}

void copy_saved(const weights::Tensors& saved, const weights::Tensors& targets,
                const std::string& prefix) {
  for (const auto& [name, target] : targets) {
    const auto found = saved.find(prefix + name);
    if (found == saved.end() || found->second.sizes() != target.sizes()) {
      fail(
          "Cannot resume: the run state has no {}{} of shape {}. Set the lora and train keys as "
          "they were, or start a new run in another output_dir.",
          prefix, name, c10::str(target.sizes()));
    }
    target.copy_(found->second);
  }
}

}  // namespace australis::train
