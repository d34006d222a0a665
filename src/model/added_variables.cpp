#include <ATen/ATen.h>

#include <algorithm>

#include "australis/core/error.h"
#include "model/parameters.h"

namespace australis::model {

bool has_surface_variable(const Model& model, const std::string& name) {
  return std::ranges::count(model.preset.outputs.surface, name) > 0 ||
         (model.adapter && model.adapter->added_variables.contains(name));
}

bool reads_surface_variable(const Model& model, const std::string& name) {
  if (model.adapter && model.adapter->added_variables.contains(name))
    return !model.adapter->added_variables.at(name).output_only;
  return std::ranges::count(model.preset.inputs.surface, name) > 0;
}

void add_surface_variable(Model& model, const std::string& name, const AddedVariable& variable) {
  model.adapter->added_variables[name] = variable;
  for (const auto& parameter : surface_variable_shapes(model.preset, name, variable))
    model.adapter->replacements[parameter.name] = at::zeros(parameter.shape);
}

Layout layout_for(const Model& model, Layout data) {
  if (model.adapter) {
    for (const auto& [name, variable] : model.adapter->added_variables) {
      if (std::ranges::count(data.surface, name) > 0) continue;
      fail<ConfigError>(
          "The adapter was trained with '{}' among its variables. Add it to data.variables.", name);
    }
  }
  std::erase_if(data.surface, [&](const auto& name) { return !has_surface_variable(model, name); });
  return data;
}

}  // namespace australis::model
