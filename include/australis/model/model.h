#pragma once

#include <filesystem>
#include <optional>

#include "australis/model/adapter.h"
#include "australis/model/preset.h"

namespace australis::model {

/// Weights at rest, on the CPU. Copies share their tensors, so a copy without the adapter is the
/// pretrained model at no cost.
struct Model {
  Preset preset;
  weights::Tensors parameters;  ///< float32, by the names of Python Aurora 2.
  std::optional<Adapter> adapter;
  bool wrap_longitude = true;
  bool allow_other_grid = false;  ///< Run on other levels, or at another spacing, than in tuning.
  std::optional<TuningRecord> merged;  ///< Of the adapter that save_merged put into `parameters`.
  bool untrained = false;              ///< From fresh_model: there is no skill to keep or to beat.

  /// The latest fine-tuning, or null. Its periods include those of any before it.
  const TuningRecord* tuning() const {
    return adapter ? &adapter->provenance : merged ? &*merged : nullptr;
  }
};

/// Reads a published checkpoint, in either key layout, or safetensors.
Model load_model(const Preset& preset, const std::filesystem::path& checkpoint);

/// Seeded random weights with every block switched on, for tests and timings.
Model random_model(const Preset& preset, uint64_t seed);

/// Weights to train from scratch. A seed gives the same bits on every machine.
Model fresh_model(const Preset& preset, uint64_t seed);

/// An adapter that changes nothing yet, or no more than `options.start_from` does.
Adapter new_adapter(const Model& model, const LoraOptions& options, uint64_t seed);

/// Loads the adapter in `folder` onto the model. Refuses one that was made from another base.
void attach_adapter(Model& model, const std::filesystem::path& folder);

/// Whether the model forecasts that variable, and whether it also takes it as an input.
bool has_surface_variable(const Model& model, const std::string& name);
bool reads_surface_variable(const Model& model, const std::string& name);

/// Gives the model's adapter an embedding and a head for the variable. They start at zero, so no
/// other output changes.
void add_surface_variable(Model& model, const std::string& name, const AddedVariable& variable);

/// The part of the data's layout that the model takes. A variable that the adapter gives but never
/// reads is added to it. Throws ConfigError if the data lacks any other that the adapter added.
Layout layout_for(const Model& model, Layout data);

/// Base plus adapter, as one set of weights.
weights::Tensors merged_parameters(const Model& model);
/// Writes those with the record of their tuning, as safetensors if named so, or else as
/// `torch.save` does.
void save_merged(const std::filesystem::path& path, const Model& model);

}  // namespace australis::model
