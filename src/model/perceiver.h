#pragma once

#include "model/binder.h"

namespace australis::model {

/// One Perceiver layer, which turns the levels of each column into those of its queries. The
/// queries are constants, so they are folded into the key projection.
class Perceiver {
 public:
  /// An affine map that comes before the layer, and is folded into it too.
  struct Embedding {
    at::Tensor weight;  ///< (width, inputs), or undefined for none.
    at::Tensor bias;    ///< (levels, width)
  };

  /// `queries` (queries, width) and the embedding are constants of the binder.
  Perceiver(Binder& binder, const std::string& module, const at::Tensor& queries,
            const Embedding& embedding);

  /// Rows (level, column) to rows (query, column).
  ops::Stream operator()(const at::Tensor& x, ops::StreamRequest request) const;

 private:
  int64_t heads_;
  at::Tensor queries_;
  at::Tensor projection_;  ///< Values, then scores, from the embedded levels.
  at::Tensor level_bias_;
  const ops::Layer& keys_;
  const ops::Layer& output_;
  const ops::Layer& widen_;
  const ops::Layer& narrow_;
  ops::Affine attention_norm_;
  ops::Affine mlp_norm_;
};

}  // namespace australis::model
