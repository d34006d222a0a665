#pragma once

#include "model/swin_block.h"

namespace australis::model {

/// The 3D Swin U-Net: float32 tokens to tokens of twice the width, in the Perceivers' operand type.
class Backbone {
 public:
  Backbone(Binder& binder, ops::Extent extent);

  /// `noise` is as for Modulation.
  at::Tensor operator()(const at::Tensor& tokens, const at::Tensor& noise,
                        bool recompute_blocks) const;

 private:
  /// Merges 2 by 2 tokens on the way down to a resolution, and splits them on the way back.
  struct Descent {
    ops::Affine merge_norm;
    const ops::Layer& merge;
    const ops::Layer& split;
    ops::Affine split_norm;
    const ops::Layer& after_split;
  };
  struct Stage {
    std::vector<SwinBlock> down;
    std::vector<SwinBlock> up;
    std::optional<Descent> descent;  ///< To the next coarser stage.
  };
  struct Tables {
    std::array<ops::Windows, 2> windows;  ///< Unshifted and shifted.
    ops::RowMap merge;
  };

  const std::vector<Tables>& tables(int64_t batch) const;
  ops::Stream run(const std::vector<SwinBlock>& blocks, ops::Stream x, const at::Tensor& noise,
                  const Tables& tables, bool recompute, ops::StreamRequest request) const;

  const Binder& binder_;
  ops::Extent extent_;
  at::ScalarType type_;
  std::vector<Stage> stages_;  ///< Finest first.
  mutable std::map<int64_t, std::vector<Tables>> tables_by_batch_;
};

}  // namespace australis::model
