#pragma once

#include "australis/download/hub.h"
#include "australis/forecast/frames.h"
#include "australis/model/model.h"
#include "australis/ops/compute.h"
#include "cli/config/config.h"

namespace australis::cli {

/// Names and values, in the order that a reader should see them.
using Facts = std::vector<std::pair<std::string, std::string>>;

/// Applies `threads`, and chooses the device and the precision.
ops::Compute prepare_compute(const Config& config);

/// The preset's published checkpoint. Throws ConfigError if it has none.
download::HubFile published_file(const ModelConfig& model);

/// Whether load_base would have to download the published checkpoint.
bool needs_download(const ModelConfig& model);

/// The weights that `model` names, with no adapter. Downloads the published ones if need be.
model::Model load_base(const ModelConfig& model, uint64_t seed);

/// Gives a base the configuration's wrapping or, where that is unset, the one it was merged with.
void set_wrapping(model::Model& base, const ModelConfig& config);

/// As model::attach_adapter, with a warning if the run that writes to that folder is unfinished.
/// Unless `config` sets the wrapping, the model takes the adapter's.
void attach_saved(model::Model& model, const ModelConfig& config,
                  const std::filesystem::path& adapter);

/// The output folder that an adapter lies in. Empty for a renamed one, such as a copy kept there.
std::filesystem::path run_folder_of(const std::filesystem::path& adapter);

/// The base with the adapter in the folder, unless that is `none`. A missing adapter is an error.
model::Model load_tuned(const ModelConfig& model, uint64_t seed,
                        const std::filesystem::path& adapter);

std::shared_ptr<forecast::Frames> open_frames(const Config& config);

struct Inputs {
  ops::Compute compute;
  model::Model model;
  std::shared_ptr<forecast::Frames> frames;
};

enum class AdapterChoice { fresh, saved };

/// Loads the weights and opens the data at the same time. `fresh` makes an adapter from the `lora`
/// keys; `saved` loads `forecast.adapter`.
Inputs load_inputs(const Config& config, AdapterChoice adapter);

/// Warns where the data differs from what the model's adapter was trained on.
void warn_of_differences(const model::Model& model, const forecast::Frames& frames);

/// The checkpoint in words: a path, the published file's name, or that it is drawn from the seed.
std::string describe_checkpoint(const ModelConfig& model, uint64_t seed);

/// The checkpoint and the hashes of the model's weights. A `fresh` adapter has none yet.
Facts describe_weights(const Config& config, const model::Model& model, AdapterChoice adapter);

}  // namespace australis::cli
