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
};

/// Reads a published checkpoint, in either key layout, or safetensors.
Model load_model(const Preset& preset, const std::filesystem::path& checkpoint);

/// Seeded random weights with every block switched on, for tests and timings.
Model random_model(const Preset& preset, uint64_t seed);

/// Weights from which a small model can be pretrained quickly.
Model fresh_model(const Preset& preset, uint64_t seed);

/// An adapter that changes nothing yet.
Adapter new_adapter(const Model& model, const LoraOptions& options, uint64_t seed);

/// Loads the adapter in `folder` onto the model. Refuses one that was made from another base.
void attach_adapter(Model& model, const std::filesystem::path& folder);

/// Base plus adapter, as one set of weights.
weights::Tensors merged_parameters(const Model& model);

}  // namespace australis::model
