#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <optional>

#include "australis/ops/compute.h"
#include "australis/ops/windows.h"

namespace australis::ops {

/// An adapter, which adds scale * b a to a weight.
struct LowRank {
  at::Tensor a;  ///< float32 (rank, in)
  at::Tensor b;  ///< float32 (out, rank)
  double scale = 1;
};

/// A back end's own copy of a layer, with the adapter folded in.
struct Packed {
  virtual ~Packed() = default;
};

/// y = x (weight + adapter)^T + bias.
struct Layer {
  at::Tensor weight;  ///< float32 (out, in)
  at::Tensor bias;    ///< float32 (out), or undefined.
  std::optional<LowRank> adapter;
  Format format = Format::fp32;
  bool differentiable = false;  ///< Whether gradients will pass through it.
  bool int8_gradients = false;  ///< Whether a back end may round them to int8 on their way.
  std::shared_ptr<Packed> packed;
};

struct MlpResult {
  at::Tensor output;
  at::Tensor before_gelu;  ///< For the gradient. Where it is undefined, it is computed again.
};

struct GeluGradient {
  at::Tensor before_gelu;  ///< The gradient of the first layer's output.
  at::Tensor activated;    ///< GELU's output again, if asked for: cheaper than keeping it.
};

struct AttentionResult {
  at::Tensor output;   ///< (tokens, width)
  at::Tensor log_sum;  ///< Whatever the back end wants to keep for the gradient, or undefined.
};

struct AttentionGradient {
  at::Tensor qkv;
  at::Tensor padding;  ///< float32 (3 width), if asked for.
};

/// One value in up to two types: float32 for sums, and the operand type for the next product.
struct Stream {
  at::Tensor precise;
  at::Tensor operand;
};

/// Which halves of a Stream to produce. A float32 operand is the precise tensor itself.
struct StreamRequest {
  bool precise = true;
  std::optional<at::ScalarType> operand;
};

/// A layer norm's gain and offset, in float32. Each is (width), or (samples, width) where every
/// sample has its own. The rows then belong to the samples in turn, `run` rows at a time.
struct Affine {
  at::Tensor scale;
  at::Tensor shift;
  int64_t run = 0;
};

struct NormGradient {
  at::Tensor input;     ///< In the input's type.
  at::Tensor residual;  ///< float32 (rows, width), if asked for.
  at::Tensor scale;     ///< In the scale's shape, if asked for.
  at::Tensor shift;
};

struct LossResult {
  at::Tensor value;     ///< float32 scalar
  at::Tensor gradient;  ///< Of the prediction.
};

/// All of a run's trained values and their moments, each a flat float32 tensor.
struct AdamBuffers {
  at::Tensor values;
  at::Tensor gradients;
  at::Tensor mean;
  at::Tensor variance;
};

struct AdamSettings {
  float beta1 = 0.9F;
  float beta2 = 0.999F;
  float epsilon = 1e-8F;
  float weight_decay = 0;
};

/// The arithmetic of the model, without autograd. This class states each kernel in plain ATen
/// operations; a back end overrides those that it fuses, and is tested against these. Tensors are
/// contiguous, and activations are matrices with one token a row, in the layer's operand type.
class Kernels {
 public:
  virtual ~Kernels() = default;

  /// Fills `layer.packed` from the float32 values, reusing its memory on later calls.
  virtual void pack(Layer& layer) const;
  /// `type` is float32 or the operand type.
  virtual at::Tensor linear(const at::Tensor& x, const Layer& layer, at::ScalarType type) const;
  virtual at::Tensor input_gradient(const at::Tensor& dy, const Layer& layer) const;
  /// Adds dy^T x to the float32 `gradient`.
  virtual void add_weight_gradient(const at::Tensor& dy, const at::Tensor& x, const Layer& layer,
                                   const at::Tensor& gradient) const;
  /// Adds the gradients of the adapter's a and b to float32 `da` and `db`.
  virtual void add_adapter_gradients(const at::Tensor& dy, const at::Tensor& x, const Layer& layer,
                                     const at::Tensor& da, const at::Tensor& db) const;

  /// second(gelu(first(x))).
  virtual MlpResult mlp(const at::Tensor& x, const Layer& first, const Layer& second,
                        bool keep) const;
  /// Carries `dy` back through the second layer and the GELU.
  virtual GeluGradient gelu_gradient(const at::Tensor& dy, const Layer& second,
                                     const at::Tensor& before_gelu, bool activated) const;
  /// As gelu_gradient, for an MLP in which just the adapters are trained: it adds their gradients
  /// to the a and b of `sums`, and returns that of `before_gelu`.
  virtual at::Tensor adapted_mlp_gradients(const at::Tensor& dy, const at::Tensor& x,
                                           const at::Tensor& before_gelu, const Layer& first,
                                           const Layer& second,
                                           const std::array<LowRank, 2>& sums) const;

  /// Attention within each window. `qkv` is (tokens, 3 width), ordered (q k v, head, channel);
  /// float32 `padding` (3 width) is the row of every padded token.
  virtual AttentionResult window_attention(const at::Tensor& qkv, const at::Tensor& padding,
                                           const Windows& windows, int64_t heads, bool keep) const;
  virtual AttentionGradient window_attention_gradient(const at::Tensor& dy, const at::Tensor& qkv,
                                                      const at::Tensor& padding,
                                                      const AttentionResult& result,
                                                      const Windows& windows, int64_t heads,
                                                      bool of_padding) const;

  /// A Perceiver's attention over the levels of each column, with its constant queries already
  /// folded into scores. A row of `keys` (levels, columns, width + queries * heads, or more) holds
  /// the values (head, channel), then the scores (query, head), then unused padding. Float32 `bias`
  /// (levels, row length) is added first. Gives (queries, columns, width).
  virtual at::Tensor level_attention(const at::Tensor& keys, const at::Tensor& bias,
                                     int64_t queries, int64_t heads, int64_t width) const;
  /// The gradient of `keys`, zero in the padding.
  virtual at::Tensor level_attention_gradient(const at::Tensor& dy, const at::Tensor& keys,
                                              const at::Tensor& bias, int64_t heads) const;

  /// layer_norm(x) * scale + shift + residual, with epsilon 1e-5. `x` has any floating type. The
  /// float32 residual may be undefined, or have fewer rows, each of which serves a run of x's rows.
  virtual Stream norm(const at::Tensor& x, const Affine& affine, const at::Tensor& residual,
                      StreamRequest request) const;
  /// The output's gradient is the sum of the halves of `dy` that are defined. It needs no shift.
  virtual NormGradient norm_gradient(const Stream& dy, const at::Tensor& x, const Affine& affine,
                                     bool of_residual, bool of_scale_and_shift) const;

  /// Row i of the result is row `sources[i]` of `x`, or zeros for -1.
  virtual at::Tensor gather_rows(const at::Tensor& x, const at::Tensor& sources) const;

  /// The sum of |prediction - target| * field_weights * cell_weights, all float32. Prediction and
  /// target are (fields, cells).
  virtual LossResult absolute_error(const at::Tensor& prediction, const at::Tensor& target,
                                    const at::Tensor& field_weights,
                                    const at::Tensor& cell_weights) const;

  /// The CRPS of two members a and b, weighted and summed likewise:
  ///     (|a - target| + |b - target| - spread_weight |a - b|) / 2.
  /// A `spread_weight` of 1 gives the fair form. `pair` is (2, fields, cells).
  virtual LossResult pair_crps(const at::Tensor& pair, const at::Tensor& target,
                               const at::Tensor& field_weights, const at::Tensor& cell_weights,
                               float spread_weight) const;

  /// One AdamW update, which then zeroes the gradients. `control` is float32 on the device, so that
  /// no launch waits for it: the learning rate, the update's number from 1, and a factor for the
  /// gradients. Where that factor is not finite, values and moments stay as they are.
  virtual void adamw(const AdamBuffers& buffers, const AdamSettings& settings,
                     const at::Tensor& control) const;
};

/// The fastest kernels for the device.
const Kernels& kernels_for(at::Device device);

}  // namespace australis::ops
