#include <algorithm>

#include "australis/model/network.h"

namespace australis::model {

Footprint footprint(const Preset& preset, const Grid& grid, const Layout& layout,
                    const ops::Compute& compute) {
  const auto bytes = [](ops::Format format) {
    return static_cast<int64_t>(c10::elementSize(ops::operand_type(format)));
  };
  constexpr int64_t kFloat = sizeof(float);
  ops::TokenGrid tokens{{kLatentLevels, grid.rows() / preset.patch, grid.columns() / preset.patch}};
  Footprint result{.state = layout.size() * grid.rows() * grid.columns() * kFloat};

  // In widths per level. The decoder keeps two norms' inputs and its hidden layer, and the encoder,
  // at half the width, its keys; the latent levels hold about 6 more.
  const int64_t column =
      tokens.size() / kLatentLevels * 2 * preset.width * bytes(compute.perceiver);
  const auto levels = std::ssize(layout.levels);
  const int64_t perceivers = column * (5 * levels + 5 * kLatentLevels);
  result.working = perceivers + column * 5 * levels + 6 * result.state;
  result.kept = perceivers + result.state;
  result.kept_by_blocks = 3 * result.state;

  for (int64_t resolution = 0; resolution < std::ssize(preset.depths); ++resolution) {
    const int64_t values = tokens.size() * (preset.width << resolution);
    // A block keeps 12 widths: two inputs, qkv, the attention's output, two norms' inputs, and a
    // hidden layer of four, which 16-bit CUDA drops. Merging and splitting keep about 2 more a
    // stage.
    const int64_t blocks = 2 * preset.depths[resolution];
    const int64_t widths =
        compute.device.is_cuda() && compute.backbone != ops::Format::fp32 ? 8 : 12;
    result.kept += values * (widths * blocks * bytes(compute.backbone) + 2 * kFloat);
    result.kept_by_blocks += values * (blocks + 3) * kFloat;
    result.working = std::max(result.working, values * (22 * bytes(compute.backbone) + 4 * kFloat));
    tokens = tokens.halved();
  }
  return result;
}

int64_t efficient_batch(const Preset& preset, const Grid& grid, at::Device device) {
  // In values of the finest tokens, of which the small preset has 327,680 on 64 by 80 cells.
  const int64_t enough = 327'680 * (device.is_cpu() ? 2 : 32);
  const int64_t values =
      kLatentLevels * (grid.rows() / preset.patch) * (grid.columns() / preset.patch) * preset.width;
  return std::clamp<int64_t>(enough / std::max<int64_t>(values, 1), 1, 64);
}

}  // namespace australis::model
