#include "model/backbone.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include "model/codes.h"
#include "model/parameters.h"

namespace australis::model {

using at::Tensor;

Backbone::Backbone(Binder& binder, ops::Extent extent)
    : binder_(binder), extent_(extent), type_(ops::operand_type(binder.compute().backbone)) {
  const auto& preset = binder.preset();
  const auto format = binder.compute().backbone;
  const auto condition = binder.constant(
      [&binder, lead = lead_code(preset.step, preset.width).to(binder.compute().device)] {
        return at::silu(binder.apply("backbone.time_mlp.2",
                                     at::silu(binder.apply("backbone.time_mlp.0", lead))));
      });
  const auto count = std::ssize(preset.depths);
  stages_.resize(count);
  for (int64_t resolution = 0; resolution < count; ++resolution) {
    auto& stage = stages_[resolution];
    // Every gradient passes through the finest stage, which would round them too coarsely.
    const bool int8_gradients = binder.compute().int8_gradients && resolution > 0;
    for (const bool upwards : {false, true}) {
      for (int64_t block = 0; block < preset.depths[resolution]; ++block) {
        (upwards ? stage.up : stage.down)
            .emplace_back(
                binder, fmt::format("{}.blocks.{}", stage_name(preset, resolution, upwards), block),
                preset.heads[resolution], condition, int8_gradients);
      }
    }
    if (resolution + 1 == count) break;
    const auto down = stage_name(preset, resolution, false) + ".downsample.";
    const auto up = stage_name(preset, resolution + 1, true) + ".upsample.";
    stage.descent.emplace(Descent{binder.affine(down + "norm"),
                                  binder.layer(down + "reduction", format),
                                  binder.layer(up + "lin1", format), binder.affine(up + "norm"),
                                  binder.layer(up + "lin2", format)});
  }
}

const std::vector<Backbone::Tables>& Backbone::tables(int64_t batch) const {
  auto& tables = tables_by_batch_[batch];
  const auto device = binder_.compute().device;
  for (ops::TokenGrid grid{extent_, batch}; tables.size() < stages_.size(); grid = grid.halved()) {
    const auto windows = [&](bool shifted) {
      return ops::make_windows(grid, binder_.preset().window, shifted,
                               binder_.model().wrap_longitude, device);
    };
    tables.push_back({{windows(false), windows(true)}, ops::make_merge_map(grid, device)});
  }
  return tables;
}

ops::Stream Backbone::run(const std::vector<SwinBlock>& blocks, ops::Stream x, const Tensor& noise,
                          const Tables& tables, bool recompute, ops::StreamRequest request) const {
  for (size_t i = 0; i < blocks.size(); ++i) {
    const auto& block = blocks[i];
    const auto& windows = tables.windows[i % 2];
    if (recompute) {
      const auto again = [&block, &windows, noise](const ops::TensorList& in) -> ops::TensorList {
        return {block({.precise = in[0]}, noise, windows, {}).precise};
      };
      x = {.precise = ops::recompute(again, {x.precise})[0]};
    } else {
      x = block(x, noise, windows,
                i + 1 < blocks.size() ? ops::StreamRequest{.operand = type_} : request);
    }
  }
  if (recompute && request.operand) x.operand = x.precise.to(*request.operand);
  return x;
}

Tensor Backbone::operator()(const Tensor& tokens, const Tensor& noise,
                            bool recompute_blocks) const {
  const auto& all_tables = tables(tokens.size(0) / ops::TokenGrid{extent_}.size());
  const auto output_type = ops::operand_type(binder_.compute().perceiver);
  const ops::StreamRequest for_product{.precise = false, .operand = type_};

  ops::Stream x{.precise = tokens};
  ops::Stream skip;
  for (size_t i = 0; i < stages_.size(); ++i) {
    x = run(stages_[i].down, x, noise, all_tables[i], recompute_blocks,
            {.operand = i == 0 ? std::optional(output_type) : std::nullopt});
    if (i == 0) skip = x;
    if (const auto& descent = stages_[i].descent) {
      const auto corners =
          ops::gather_rows(x.precise, all_tables[i].merge).view({-1, 4 * x.precise.size(1)});
      x = {.precise = ops::linear(ops::norm(corners, descent->merge_norm, {}, for_product).operand,
                                  descent->merge, at::kFloat)};
    }
  }

  for (size_t i = stages_.size() - 1; i > 0; --i) {
    x = run(stages_[i].up, x, noise, all_tables[i], recompute_blocks, for_product);
    const auto& descent = *stages_[i - 1].descent;
    const auto corners = ops::linear(x.operand, descent.split).view({-1, x.operand.size(1) / 2});
    const auto finer = ops::gather_rows(corners, all_tables[i - 1].merge.inverse());
    x = {.precise = ops::linear(ops::norm(finer, descent.split_norm, {}, for_product).operand,
                                descent.after_split, at::kFloat)};
    // Aurora adds no skip after the coarsest stage, so with three stages only the finest is used.
    if (i == 1 && stages_.size() > 2) x.precise = x.precise + skip.precise;
  }
  x = run(stages_[0].up, x, noise, all_tables[0], recompute_blocks,
          {.precise = false, .operand = output_type});
  return at::cat({x.operand, skip.operand}, 1);
}

}  // namespace australis::model
