#include "ops/cuda/cuda_kernels.h"

namespace australis::ops::cuda {
namespace {

using at::Tensor;

int extent(const Tensor& tensor, int64_t axis) { return static_cast<int>(tensor.size(axis)); }

// Nothing, where the fused kernel does not apply.
std::optional<WindowArguments> window_arguments(const Tensor& qkv, const Tensor& padding,
                                                const Windows& windows, int64_t heads) {
  const int head_size = extent(qkv, 1) / 3 / static_cast<int>(heads);
  if (!narrow(qkv) || (head_size != 16 && head_size != 64) ||
      windows.tokens.size(1) > kLargestWindow)
    return std::nullopt;
  return WindowArguments{.element = array(qkv).element,
                         .qkv = address(qkv),
                         .padding = address<float>(padding),
                         .tokens = address<int>(windows.tokens),
                         .groups = address<int>(windows.groups),
                         .counts = address<int>(windows.counts),
                         .windows = extent(windows.tokens, 0),
                         .window_size = extent(windows.tokens, 1),
                         .largest_count = static_cast<int>(windows.largest_count),
                         .heads = static_cast<int>(heads),
                         .head_size = head_size,
                         .masked_score = kMaskedScore};
}

std::optional<LevelArguments> level_arguments(const Tensor& keys, const Tensor& bias,
                                              int64_t queries, int64_t heads, int64_t width) {
  const LevelArguments arguments{.element = array(keys).element,
                                 .keys = address(keys),
                                 .bias = address<float>(bias),
                                 .levels = extent(keys, 0),
                                 .columns = extent(keys, 1),
                                 .length = extent(keys, 2),
                                 .queries = static_cast<int>(queries),
                                 .heads = static_cast<int>(heads),
                                 .width = static_cast<int>(width)};
  const bool fused = narrow(keys) && arguments.length % 8 == 0 && width % (8 * heads) == 0 &&
                     level_attention_fits(arguments);
  return fused ? std::optional(arguments) : std::nullopt;
}

}  // namespace

AttentionResult CudaKernels::window_attention(const Tensor& qkv, const Tensor& padding,
                                              const Windows& windows, int64_t heads,
                                              bool keep) const {
  auto arguments = window_arguments(qkv, padding, windows, heads);
  if (!arguments) return Kernels::window_attention(qkv, padding, windows, heads, keep);
  AttentionResult result{qkv.new_empty({qkv.size(0), qkv.size(1) / 3}),
                         keep ? empty(qkv, {qkv.size(0), heads}, at::kFloat) : Tensor()};
  arguments->output = address(result.output);
  arguments->log_sum = address<float>(result.log_sum);
  launch(qkv, launch_window_attention, *arguments);
  return result;
}

AttentionGradient CudaKernels::window_attention_gradient(const Tensor& dy, const Tensor& qkv,
                                                         const Tensor& padding,
                                                         const AttentionResult& result,
                                                         const Windows& windows, int64_t heads,
                                                         bool of_padding) const {
  auto arguments = window_arguments(qkv, padding, windows, heads);
  if (!arguments)
    return Kernels::window_attention_gradient(dy, qkv, padding, result, windows, heads, of_padding);
  AttentionGradient gradient{at::empty_like(qkv), of_padding ? at::zeros_like(padding) : Tensor()};
  arguments->output = address(result.output);
  arguments->log_sum = address<float>(result.log_sum);
  arguments->d_output = address(dy);
  arguments->d_qkv = address(gradient.qkv);
  arguments->d_padding = address<float>(gradient.padding);
  launch(qkv, launch_window_attention_gradient, *arguments);
  return gradient;
}

Tensor CudaKernels::level_attention(const Tensor& keys, const Tensor& bias, int64_t queries,
                                    int64_t heads, int64_t width) const {
  auto arguments = level_arguments(keys, bias, queries, heads, width);
  if (!arguments) return Kernels::level_attention(keys, bias, queries, heads, width);
  auto output = keys.new_empty({queries, keys.size(1), width});
  arguments->output = address(output);
  launch(keys, launch_level_attention, *arguments);
  return output;
}

Tensor CudaKernels::level_attention_gradient(const Tensor& dy, const Tensor& keys,
                                             const Tensor& bias, int64_t heads) const {
  auto arguments = level_arguments(keys, bias, dy.size(0), heads, dy.size(2));
  if (!arguments) return Kernels::level_attention_gradient(dy, keys, bias, heads);
  auto gradient = at::empty_like(keys);
  arguments->d_output = address(dy);
  arguments->d_keys = address(gradient);
  launch(keys, launch_level_attention_gradient, *arguments);
  return gradient;
}

}  // namespace australis::ops::cuda
