#include "train/run_state.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "australis/core/error.h"

namespace australis::train {

// The fields' names are the format's: rename one only with a new version.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Validation, step, loss)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recomputation, steps, blocks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MemoryPlan, micro_batch, recomputation, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Choices, on_cpu, backbone, perceiver, threads, plan,
                                                ranks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunState, step, finished, settings, seconds, last_loss,
                                   validations, choices)

namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr const char* kRecord = "australis_run";
constexpr const char* kMetrics = "metrics.csv";

// A path among the settings need not be UTF-8.
std::string dump(const json& record) {
  return record.dump(-1, ' ', false, json::error_handler_t::replace);
}

RunState read_state(const fs::path& path) {
  auto file = weights::read_tensors(path);
  const auto record = json::parse(file.metadata[kRecord]);
  if (const int version = record.at("format_version"); version > kRunStateFormatVersion) {
    fail("It has format version {}, but this program reads up to {}: upgrade Australis.", version,
         kRunStateFormatVersion);
  }
  auto state = record.get<RunState>();
  if (state.step < 0 || state.choices.threads < 1 || state.choices.plan.micro_batch < 1)
    fail("Its record is damaged.");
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

void save_state(const fs::path& output_dir, const RunState& state) {
  json record = state;
  record["format_version"] = kRunStateFormatVersion;
  for (const Time start : state.selected) record["selected"].push_back(australis::to_string(start));
  if (!state.selected.empty()) record["selection_seconds"] = state.selection_seconds;
  weights::TensorFile file{.metadata = {{kRecord, dump(record)}}};
  for (const auto& [name, tensor] : state.tensors) {
    file.tensors[name] = tensor.cpu();
    if (name.starts_with("values/") && !file.tensors[name].isfinite().all().item<bool>()) {
      fail(
          "After step {}, {} is no longer finite, so the last good state is kept. Lower "
          "train.learning_rate.",
          state.step, name);
    }
  }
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
  std::vector<std::string> changes;
  for (const auto& [key, value] : now) {
    const auto saved = settings.find(key);
    if (saved != settings.end() && dump(saved->second) != dump(value))
      changes.push_back(fmt::format("{} was {}, but is now {}", key, saved->second, value));
  }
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
