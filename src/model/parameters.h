#pragma once

#include <string>
#include <vector>

#include "australis/model/model.h"

/// The names and shapes of a model's weights, as in Python Aurora's state dictionary.
namespace australis::model {

enum class Role { linear_weight, bias, gain, patch_weight, embedding, own_lora };

struct ParameterShape {
  std::string name;
  std::vector<int64_t> shape;
  Role role;
};

std::vector<ParameterShape> parameter_shapes(const Preset& preset);

/// The head of one more surface variable and, unless it is output-only, its embedding.
std::vector<ParameterShape> surface_variable_shapes(const Preset& preset, const std::string& name,
                                                    const AddedVariable& variable);

/// Follows the name of a Swin block's norm, and is followed by `scale` or `shift`.
inline constexpr const char* kNoiseModule = ".noise_map.";

/// An ensemble adapter's maps from noise to the scale and shift of each such norm.
std::vector<ParameterShape> noise_map_shapes(const Preset& preset);

/// "a.b" for "a.b.weight".
std::string module_of(const std::string& parameter);

/// `backbone.encoder_layers.1`, for the stage at `resolution` (0 is the finest).
std::string stage_name(const Preset& preset, int64_t resolution, bool upwards);

/// The checkpoint's name for the patch embedding of a variable.
std::string patch_weight_name(const std::string& embedding, const std::string& variable);

/// Where a published checkpoint keeps its own adapter for a linear module: add `A` or `B`.
std::string own_lora_prefix(const std::string& module);

}  // namespace australis::model
