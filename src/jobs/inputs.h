#pragma once

#include "australis/config/config.h"
#include "australis/download/hub.h"
#include "australis/forecast/forecaster.h"
#include "australis/model/model.h"
#include "australis/ops/compute.h"

namespace australis::jobs {

/// Names and values, in the order that a reader should see them.
using Facts = std::vector<std::pair<std::string, std::string>>;

/// Chooses the device and the precision, and readies the current Context for them.
ops::Compute prepare_compute(const config::Config& config);

/// The preset's published checkpoint. Throws ConfigError if it has none.
download::HubFile published_file(const config::ModelConfig& model);

/// Whether load_base would have to download the published checkpoint.
bool needs_download(const config::ModelConfig& model);

/// The weights that `model` names, with no adapter. Downloads the published ones if need be.
model::Model load_base(const config::ModelConfig& model, uint64_t seed);

/// Gives a base the configuration's wrapping or, where that is unset, the one it was merged with.
void set_wrapping(model::Model& base, const config::ModelConfig& config);

/// As model::attach_adapter, with a warning if the run that writes to that folder is unfinished.
/// Unless `config` sets the wrapping, the model takes the adapter's.
void attach_saved(model::Model& model, const config::ModelConfig& config,
                  const std::filesystem::path& adapter);

/// The output folder that an adapter lies in. Empty for a renamed one, such as a copy kept there.
std::filesystem::path run_folder_of(const std::filesystem::path& adapter);

/// The base with the adapter in the folder, unless that is `none`. A missing adapter is an error.
model::Model load_tuned(const config::ModelConfig& model, uint64_t seed,
                        const std::filesystem::path& adapter);

std::shared_ptr<forecast::Frames> open_frames(const config::Config& config);

struct Inputs {
  ops::Compute compute;
  model::Model model;
  std::shared_ptr<forecast::Frames> frames;
};

enum class AdapterChoice { fresh, saved };

/// Loads the weights and opens the data at the same time. `fresh` makes an adapter from the `lora`
/// keys; `saved` loads `forecast.adapter`.
Inputs load_inputs(const config::Config& config, AdapterChoice adapter);

/// The members that the configuration asks of these weights. A base model gives one, whatever is
/// asked.
forecast::Ensemble ensemble_of(const config::Config& config, const model::Model& model);

/// The configuration, resolved to the wrapping that the model runs with.
config::Config with_wrapping_of(const model::Model& model, const config::Config& config);

/// Whether the data is the demo's, which would otherwise pass for real weather.
bool is_simulated(const config::Config& config);

/// The checkpoint in words: a path, the published file's name, or that it is drawn from the seed.
std::string describe_checkpoint(const config::ModelConfig& model, uint64_t seed);

/// The checkpoint and the hashes of the model's weights. A `fresh` adapter has none yet.
Facts describe_weights(const config::Config& config, const model::Model& model,
                       AdapterChoice adapter);

}  // namespace australis::jobs
