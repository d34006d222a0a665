#include "jobs/inputs.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include "australis/core/memory.h"
#include "australis/core/threads.h"
#include "australis/parallel/ranks.h"
#include "australis/train/saved_run.h"
#include "australis/weights/hash.h"
#include "jobs/boundary.h"

namespace australis::jobs {

namespace fs = std::filesystem;

namespace {

bool is_unfinished(const fs::path& output_dir) {
  try {
    const auto run = train::find_saved_run(output_dir);
    return run && !run->finished;
  } catch (const Error& error) {  // An adapter is whole without its run's state.
    spdlog::debug("{}", error.what());
    return false;
  }
}

bool trained_wrapping(const fs::path& adapter) {
  return model::load_adapter(adapter).provenance.wrap_longitude;
}

}  // namespace

download::HubFile published_file(const config::ModelConfig& model) {
  const auto& file = model::preset(model.preset).published;
  if (file.name.empty()) {
    fail<ConfigError>(
        "model.checkpoint is missing, and the preset '{}' has no published weights. Give a file, "
        "or `fresh` to train from scratch.",
        model.preset);
  }
  return {file.name, file.revision, file.bytes, file.sha256};
}

ops::Compute prepare_compute(const config::Config& config) {
  const auto& place = parallel::place();
  if (config.threads == 0 && place.local_size > 1) {
    // A launcher need not have bound each rank to cores of its own.
    const auto share = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)) / place.local_size;
    Context::current().set_threads(std::clamp(share, 1, at::get_num_threads()));
  }
  const bool any_gpu =
      (config.device == "auto" || config.device == "cuda") && place.local_size > 1 && at::hasCUDA();
  const auto compute = ops::choose_compute(
      any_gpu ? fmt::format("cuda:{}", place.local_rank % at::detail::getCUDAHooks().deviceCount())
              : config.device,
      config.precision);
  if (compute.device.is_cpu()) Context::current().use_memory_pool();
  return compute;
}

bool needs_download(const config::ModelConfig& model) {
  return model.checkpoint.empty() && !fs::exists(download::cached_path(published_file(model)));
}

model::Model load_base(const config::ModelConfig& model, uint64_t seed) {
  const auto& preset = model::preset(model.preset);
  auto base = model.checkpoint == "random"  ? model::random_model(preset, seed)
              : model.checkpoint == "fresh" ? model::fresh_model(preset, seed)
              : model.checkpoint.empty()
                  ? model::load_model(preset, download::fetch_published(published_file(model)))
                  : model::load_model(preset, model.checkpoint);
  set_wrapping(base, model);
  base.allow_other_grid = model.allow_other_grid;
  return base;
}

void set_wrapping(model::Model& base, const config::ModelConfig& config) {
  base.wrap_longitude =
      !config.wrap_given && base.merged ? base.merged->wrap_longitude : config.wrap_longitude;
}

void attach_saved(model::Model& model, const config::ModelConfig& config, const fs::path& adapter) {
  if (!config.wrap_given) model.wrap_longitude = trained_wrapping(adapter);
  model::attach_adapter(model, adapter);
  const auto run = run_folder_of(adapter);
  if (run.empty() || !is_unfinished(run)) return;
  spdlog::warn(
      "Training in {} has not finished, so its adapter is the best so far, or that of the run "
      "which "
      "it replaces. If it has stopped, `australis train --resume` goes on.",
      run.string());
}

fs::path run_folder_of(const fs::path& adapter) {
  const auto real = fs::canonical(adapter);
  return real.filename() == "adapter" ? real.parent_path() : fs::path();
}

model::Model load_tuned(const config::ModelConfig& model, uint64_t seed, const fs::path& adapter) {
  if (adapter == "none") return load_base(model, seed);
  if (!fs::exists(adapter)) {
    fail(
        "There is no adapter at {}. Run `australis train` first, or set forecast.adapter to an "
        "adapter's folder, or to `none` for the base model.",
        adapter.string());
  }
  auto tuned = load_base(model, seed);
  attach_saved(tuned, model, adapter);
  return tuned;
}

std::shared_ptr<forecast::Frames> open_frames(const config::Config& config) {
  config.require("data.files");
  const auto dataset = data::open_dataset(config.data);
  return std::make_shared<forecast::Frames>(
      dataset, static_cast<int64_t>(config.cache_gib * kGibibyte), open_boundary(config, *dataset));
}

Inputs load_inputs(const config::Config& config, AdapterChoice adapter) {
  config.require("data.files");
  Inputs inputs{.compute = prepare_compute(config)};
  const bool slow = needs_download(config.model);
  const auto frames = in_background([&] { return open_frames(config); }).share();
  // A fault in the data should not show only after a download.
  if (slow) frames.get();
  if (adapter == AdapterChoice::saved) {
    inputs.model = load_tuned(config.model, config.seed, config.adapter);
  } else {
    inputs.model = load_base(config.model, config.seed);
    if (!config.model.wrap_given && fs::is_directory(config.lora.start_from))
      inputs.model.wrap_longitude = trained_wrapping(config.lora.start_from);
    inputs.model.adapter = model::new_adapter(inputs.model, config.lora, config.seed);
  }
  inputs.frames = frames.get();
  spdlog::info("The {} model, from {}, runs on {} with {} threads.", config.model.preset,
               describe_checkpoint(config.model, config.seed), to_string(inputs.compute),
               at::get_num_threads());
  return inputs;
}

forecast::Ensemble ensemble_of(const config::Config& config, const model::Model& model) {
  return {model.adapter ? config.members.value_or(model.adapter->members) : 1, config.seed};
}

config::Config with_wrapping_of(const model::Model& model, const config::Config& config) {
  return config.with_resolved({{"model.wrap_longitude", model.wrap_longitude ? "true" : "false"}});
}

bool is_simulated(const config::Config& config) {
  auto first = formats::read_attributes(config.data.files, 1);
  return !first.empty() && first.begin()->second["comment"].starts_with("Simulated");
}

std::string describe_checkpoint(const config::ModelConfig& model, uint64_t seed) {
  if (model.checkpoint == "random" || model.checkpoint == "fresh")
    return fmt::format("{} weights (seed {})", model.checkpoint.string(), seed);
  return model.checkpoint.empty() ? published_file(model).name : model.checkpoint.string();
}

Facts describe_weights(const config::Config& config, const model::Model& model,
                       AdapterChoice adapter) {
  Facts facts{{"checkpoint", describe_checkpoint(config.model, config.seed)},
              {"base_fingerprint", model.adapter ? model.adapter->provenance.base_fingerprint
                                                 : weights::fingerprint(model.parameters)}};
  if (adapter == AdapterChoice::fresh) return facts;
  facts.emplace_back("adapter", config.adapter.string());
  if (model.adapter) {
    facts.emplace_back("adapter_sha256",
                       weights::sha256_of_file(config.adapter / "adapter_model.safetensors"));
  }
  return facts;
}

}  // namespace australis::jobs
