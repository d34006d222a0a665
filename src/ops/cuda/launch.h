#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

/// The kernels' entry points; kernels.h defines what each computes. They take plain pointers, so
/// that the .cu files compile in seconds and without LibTorch. Rows start on 16 bytes.
namespace australis::ops::cuda {

enum class Element { fp32, bf16, fp16 };

/// An array whose type is known only at run time. `data` is null where it is absent.
struct Array {
  void* data = nullptr;
  Element element = Element::fp32;
};

struct NormArguments {
  Array x;
  const float* scale;
  const float* shift;
  const float* residual;
  int rows_per_residual;
  Array precise;
  Array operand;
  int rows;
  int width;    ///< A multiple of 8, up to kWidestNorm.
  int samples;  ///< With `run`, as in Affine. 0 where all rows share one scale and shift.
  int run;
};

struct NormGradientArguments {
  Array x;
  const float* scale;
  Array d_precise;
  Array d_operand;
  Array d_x;
  Array d_residual;
  float* d_scale;  ///< Added to, with d_shift. Both may be null.
  float* d_shift;
  int rows;
  int width;
  int samples;
  int run;
};

inline constexpr int kWidestNorm = 4096;
void launch_norm(const NormArguments& arguments, cudaStream_t stream);
void launch_norm_gradient(const NormGradientArguments& arguments, cudaStream_t stream);

/// GELU in its tanh form, as in cuBLASLt's epilogue, for 16-bit types. `count` is a multiple of 8.
/// Multiplies `gradient` by the slope in place, and writes `activated` where it is present.
void launch_gelu_gradient(Array x, Array activated, Array gradient, int64_t count,
                          cudaStream_t stream);

struct WindowArguments {
  Element element;  ///< 16 bits wide.
  const void* qkv;
  const float* padding;
  const int* tokens;
  const int* groups;
  const int* counts;
  void* output;
  float* log_sum;  ///< (tokens, heads), in base 2. May be null going forwards.
  const void* d_output;
  void* d_qkv;
  float* d_padding;  ///< Added to. May be null.
  int windows;
  int window_size;  ///< Up to kLargestWindow.
  int largest_count;
  int heads;
  int head_size;  ///< 16 or 64.
  float masked_score;
};

inline constexpr int kLargestWindow = 144;
void launch_window_attention(const WindowArguments& arguments, cudaStream_t stream);
void launch_window_attention_gradient(const WindowArguments& arguments, cudaStream_t stream);

struct LevelArguments {
  Element element;  ///< 16 bits wide.
  const void* keys;
  const float* bias;
  void* output;
  const void* d_output;
  void* d_keys;
  int levels;
  int columns;
  int length;  ///< Of a row of keys; a multiple of 8, as is a head's size.
  int queries;
  int heads;
  int width;
};

/// Whether a column fits in shared memory.
bool level_attention_fits(const LevelArguments& arguments);
void launch_level_attention(const LevelArguments& arguments, cudaStream_t stream);
void launch_level_attention_gradient(const LevelArguments& arguments, cudaStream_t stream);

/// Ranks and rows are padded to whole tensor-core tiles of this size.
inline constexpr int kTile = 16;
/// B starts at zero, so its 16-bit copy is magnified to keep its products clear of fp16's
/// underflow.
inline constexpr float kAdapterGain = 64;

struct AdapterShape {
  int in;  ///< A multiple of 8, as is `out`.
  int out;
  int rank;
  float scale;
};

struct FoldArguments {
  Element element;  ///< 16 bits wide.
  AdapterShape shape;
  const float* weight;
  const float* bias;  ///< May be null.
  const float* a;
  const float* b;
  void* narrow_bias;
  void* folded;    ///< (out, in)
  void* narrow_a;  ///< (padded rank, in), with the padding already zero.
  void* narrow_b;  ///< (padded rank, out), times kAdapterGain.
};

/// The input of an adapted layer with A, or its output's gradient with B.
struct AdapterSide {
  void* matrix;        ///< (rows, width)
  const void* factor;  ///< (padded rank, width)
  void* projection;    ///< Scratch (padded rank, padded rows), for factor times matrix transposed.
  float* gradient;     ///< The factor's, in its own layout. Added to.
  int width;
  float scale;
};

struct AdapterGradientArguments {
  Element element;
  int rows;
  int rank;
  AdapterSide sides[4];  ///< Input, then output, of one layer or of an MLP's two.
  /// For an MLP, of a rank up to kTile: GELU's input. Side 1 then arrives as the gradient of GELU's
  /// output and is carried back through it in place, and side 2 is filled with that output.
  const void* before_gelu;
};

void launch_fold(const FoldArguments& arguments, cudaStream_t stream);
void launch_adapter_gradients(const AdapterGradientArguments& arguments, cudaStream_t stream);

/// `row_bytes` is a multiple of 16.
void launch_gather_rows(const void* x, const int* sources, void* output, int64_t rows,
                        int row_bytes, cudaStream_t stream);

struct LossArguments {
  const float* prediction;
  const float* target;
  const float* field_weights;
  const float* cell_weights;
  float* gradient;
  float* field_sums;
  int fields;
  int cells;
};

void launch_absolute_error(const LossArguments& arguments, cudaStream_t stream);
/// The prediction and its gradient hold two members, one after the other.
void launch_pair_crps(const LossArguments& arguments, float spread_weight, cudaStream_t stream);

struct AdamArguments {
  float* values;
  float* gradients;
  float* mean;
  float* variance;
  const float* control;
  int64_t count;
  float beta1;
  float beta2;
  float epsilon;
  float weight_decay;
};

void launch_adamw(const AdamArguments& arguments, cudaStream_t stream);

}  // namespace australis::ops::cuda
