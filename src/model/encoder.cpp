#include "model/encoder.h"

#include "australis/model/normaliser.h"
#include "model/codes.h"
#include "model/parameters.h"

namespace australis::model {
namespace {

using at::Tensor;
using Names = std::vector<std::string>;

const std::string kSurface = "encoder.surf_token_embeds";
const std::string kUpperAir = "encoder.atmos_token_embeds";

// (width, time, variable, cell row, cell column)
Tensor patch_weights(Binder& binder, const std::string& embedding, const Names& variables) {
  std::vector<Tensor> parts;
  for (const auto& name : variables)
    parts.push_back(binder.parameter(patch_weight_name(embedding, name)));
  return at::cat(parts, 1).transpose(1, 2);
}

Layout inputs_of(const Model& model, Layout layout) {
  std::erase_if(layout.surface,
                [&](const auto& name) { return !reads_surface_variable(model, name); });
  layout.validate();
  return layout;
}

const ops::Layer& bind_surface(Binder& binder, const Layout& layout) {
  // A static field is the same at both times, so one sum of its weights serves.
  const auto weight = binder.constant([&binder, layout] {
    return at::cat({patch_weights(binder, kSurface, layout.surface).flatten(1),
                    patch_weights(binder, kSurface, layout.statics).sum(1).flatten(1)},
                   1);
  });
  const auto bias = binder.constant([&binder] {
    return binder.parameter(kSurface + ".bias") + binder.parameter("encoder.surf_level_encoding");
  });
  return binder.layer(weight, bias, binder.compute().perceiver);
}

Perceiver::Embedding bind_upper_air(Binder& binder, const Layout& layout) {
  const auto codes = level_codes(layout.levels, binder.preset().width).to(binder.compute().device);
  return {binder.constant([&binder, layout] {
            return patch_weights(binder, kUpperAir, layout.upper_air).flatten(1);
          }),
          binder.constant([&binder, codes] {
            return binder.apply("encoder.atmos_levels_embed", codes) +
                   binder.parameter(kUpperAir + ".bias");
          })};
}

Tensor bind_place(Binder& binder, const Grid& grid) {
  const auto& preset = binder.preset();
  const auto device = binder.compute().device;
  const auto codes = patch_codes(grid, preset.patch, preset.width);
  return binder.constant([&binder, position = codes.position.to(device),
                          scale = codes.scale.to(device),
                          lead = lead_code(preset.step, preset.width).to(device)] {
    return binder.apply("encoder.pos_embed", position) +
           binder.apply("encoder.scale_embed", scale) +
           binder.apply("encoder.lead_time_embed", lead);
  });
}

Tensor normalised_statics(const Tensor& statics, const Names& names, at::Device device) {
  std::vector<Channel> channels;
  for (const auto& name : names) channels.push_back({name, 0});
  return Normaliser(channels, device).normalise(statics.to(device)).unsqueeze(0).contiguous();
}

}  // namespace

Encoder::Encoder(Binder& binder, const Grid& grid, const Layout& layout, const Tensor& statics)
    : layout_(layout),
      inputs_(inputs_of(binder.model(), layout)),
      patches_(grid, binder.preset().patch),
      format_(binder.compute().perceiver),
      static_patches_(
          patches_.cut(normalised_statics(statics, layout.statics, binder.compute().device), 1,
                       ops::operand_type(format_))),
      surface_embedding_(bind_surface(binder, inputs_)),
      surface_widen_(binder.layer("encoder.surf_mlp.net.0", format_)),
      surface_narrow_(binder.layer("encoder.surf_mlp.net.2", format_)),
      surface_norm_(binder.affine("encoder.surf_norm")),
      levels_(binder, "encoder.level_agg.layers.0", binder.parameter("encoder.atmos_latents"),
              bind_upper_air(binder, layout)),
      place_(bind_place(binder, grid)),
      time_embedding_(binder.layer("encoder.absolute_time_embed", format_)) {
  if (inputs_ == layout_) return;
  const Layout surface{inputs_.surface, {}, {}, {}};
  surface_inputs_ = at::tensor(layout_.positions_of(surface)).to(binder.compute().device);
}

Tensor Encoder::operator()(const Tensor& previous, const Tensor& current,
                           const Tensor& time_code) const {
  const auto type = ops::operand_type(format_);
  const int64_t batch = current.size(0);
  const auto surface_count = std::ssize(layout_.surface);
  std::vector<Tensor> surface_inputs;
  std::vector<Tensor> upper_inputs;
  for (const auto& state : {previous, current}) {
    const auto parts = state.split_with_sizes({surface_count, layout_.size() - surface_count}, 1);
    surface_inputs.push_back(patches_.cut(
        surface_inputs_.defined() ? parts[0].index_select(1, surface_inputs_) : parts[0], 1, type));
    upper_inputs.push_back(patches_.cut(parts[1], std::ssize(layout_.levels), type));
  }
  surface_inputs.push_back(static_patches_.repeat({batch, 1}));

  const auto embedded = ops::linear(at::cat(surface_inputs, 1), surface_embedding_, at::kFloat);
  const auto surface = ops::norm(ops::mlp(embedded.to(type), surface_widen_, surface_narrow_),
                                 surface_norm_, embedded, {});
  const auto upper_air = levels_(at::cat(upper_inputs, 1), {});

  const auto context =
      place_ + ops::linear(time_code.to(type), time_embedding_, at::kFloat).unsqueeze(1);
  const auto tokens = at::cat({surface.precise, upper_air.precise});
  return (tokens.view({kLatentLevels, batch, patches_.count(), -1}) + context).flatten(0, 2);
}

}  // namespace australis::model
