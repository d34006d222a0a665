#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "australis/core/layout.h"
#include "australis/core/time.h"
#include "australis/ops/windows.h"

namespace australis::model {

/// A file of the `microsoft/aurora` repository on Hugging Face.
struct PublishedFile {
  std::string name;  ///< Empty where nothing is published.
  std::string revision;
  int64_t bytes = 0;   ///< 0 where it is not recorded.
  std::string sha256;  ///< Empty where it is not recorded.
};

/// The shape of a model. The U-Net's way up mirrors its way down.
struct Preset {
  std::string name;
  int64_t width = 0;
  std::vector<int64_t> depths;  ///< Swin blocks at each resolution, finest first.
  std::vector<int64_t> heads;
  int64_t perceiver_heads = 0;
  ops::Extent window{2, 6, 12};
  int64_t patch = 4;
  Hours step{6};
  int64_t own_lora_rank = 0;  ///< Of the adapters that the published checkpoint carries.
  PublishedFile published;
  /// The variables that it has embeddings for, and those that it has heads for. A roll-out needs a
  /// head for every input but the static ones, so only a surface variable may be in the second
  /// alone.
  Layout inputs;
  Layout outputs{.statics = {}};
};

inline constexpr int64_t kLatentLevels = 4;  ///< The surface, and three for the upper air.
inline constexpr int64_t kHistory = 2;       ///< States that the model reads.

std::span<const Preset> presets();

/// Throws ConfigError, listing the known names.
const Preset& preset(std::string_view name);

}  // namespace australis::model
