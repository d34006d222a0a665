#include "model/decoder.h"

#include "model/codes.h"

namespace australis::model {
namespace {

using at::Tensor;

Perceiver bind_levels(Binder& binder, const Layout& layout) {
  const int64_t width = 2 * binder.preset().width;
  const auto codes = level_codes(layout.levels, width).to(binder.compute().device);
  const auto queries = binder.constant(
      [&binder, codes] { return binder.apply("decoder.atmos_levels_embed", codes); });
  return {binder,
          "decoder.level_decoder.layers.0",
          queries,
          {.bias = codes.new_zeros({kLatentLevels - 1, width})}};
}

// The heads of all variables, as one layer.
const ops::Layer& bind_heads(Binder& binder, const char* prefix,
                             const std::vector<std::string>& variables) {
  const auto joined = [&](auto part) {
    return binder.constant([=] {
      std::vector<Tensor> parts;
      parts.reserve(variables.size());
      for (const auto& name : variables) parts.push_back(part(prefix + name));
      return at::cat(parts);
    });
  };
  return binder.layer(
      joined([&binder](const std::string& head) { return binder.weight(head); }),
      joined([&binder](const std::string& head) { return binder.parameter(head + ".bias"); }),
      binder.compute().perceiver);
}

}  // namespace

Decoder::Decoder(Binder& binder, const Grid& grid, const Layout& layout)
    : level_count_(std::ssize(layout.levels)),
      patches_(grid, binder.preset().patch),
      levels_(bind_levels(binder, layout)),
      surface_heads_(bind_heads(binder, "decoder.surf_heads.", layout.surface)),
      upper_air_heads_(bind_heads(binder, "decoder.atmos_heads.", layout.upper_air)) {}

// The heads give float32: the model predicts the whole state, which 16 bits would round visibly.
Tensor Decoder::operator()(const Tensor& tokens) const {
  const int64_t columns = tokens.size(0) / kLatentLevels;
  const auto parts = tokens.split_with_sizes({columns, tokens.size(0) - columns});
  const auto levels = levels_(parts[1], {.precise = false, .operand = tokens.scalar_type()});
  return at::cat(
      {patches_.join(ops::linear(parts[0], surface_heads_, at::kFloat), 1),
       patches_.join(ops::linear(levels.operand, upper_air_heads_, at::kFloat), level_count_)},
      1);
}

}  // namespace australis::model
