// Each kernel of this machine's fastest device against its plain definition.
#include "australis/ops/kernels.h"

#include "support/tensors.h"

namespace australis::ops {
namespace {

using at::Tensor;
using testing::relative_error;

class KernelTest : public ::testing::TestWithParam<Compute> {
 protected:
  void SetUp() override {
    at::manual_seed(1);
    setenv("AUSTRALIS_UNTRIED_KERNELS", "1", 1);
  }

  Tensor floats(at::IntArrayRef shape, double scale = 1) const {
    return (at::randn(shape) * scale).to(device);
  }
  Tensor operands(at::IntArrayRef shape, double scale = 1) const {
    return floats(shape, scale).to(type);
  }

  /// The same layer, packed for the fused kernels and for the plain ones.
  std::pair<Layer, Layer> layers(int64_t in, int64_t out, int64_t rank, bool bias = true) const {
    Layer layer{.weight = floats({out, in}, 1 / std::sqrt(in)),
                .bias = bias ? floats({out}) : Tensor(),
                .format = format,
                .differentiable = true};
    if (rank > 0)
      layer.adapter = {floats({rank, in}, 1 / std::sqrt(in)), floats({out, rank}, 0.3), 0.25};
    auto reference = layer;
    fused.pack(layer);
    plain.pack(reference);
    return {layer, reference};
  }

  void expect_close(const Tensor& found, const Tensor& expected, double slack = 1) const {
    ASSERT_EQ(found.defined(), expected.defined());
    if (!found.defined()) return;
    EXPECT_EQ(found.scalar_type(), expected.scalar_type());
    constexpr std::array kTolerances{1e-5, 8e-3, 1.2e-3, 3e-3};
    EXPECT_LT(relative_error(found, expected), slack * kTolerances.at(static_cast<size_t>(format)))
        << expected.sizes();
  }

  at::Device device = GetParam().device;
  Format format = GetParam().backbone;
  at::ScalarType type = operand_type(format);
  const Kernels& fused = kernels_for(device);
  Kernels plain;
};

TEST_P(KernelTest, LinearAndItsGradients) {
  for (const auto& [rows, in, out, rank] :
       std::vector<std::array<int64_t, 4>>{{80, 1024, 512, 16},
                                           {333, 256, 768, 4},
                                           {1, 32, 96, 64},
                                           {700, 160, 288, 0},
                                           {45, 1100, 100, 7},
                                           {2100, 64, 32, 24}}) {
    const auto [layer, reference] = layers(in, out, rank, rank != 0);
    const auto x = operands({rows, in});
    const auto dy = operands({rows, out});
    for (const auto output : {type, at::kFloat})
      expect_close(fused.linear(x, layer, output), plain.linear(x, reference, output));
    expect_close(fused.input_gradient(dy, layer), plain.input_gradient(dy, reference));

    const auto gradients = [&](const Kernels& kernels, const Layer& of) {
      std::vector sums{at::ones_like(of.weight)};
      kernels.add_weight_gradient(dy, x, of, sums[0]);
      if (!of.adapter) return sums;
      sums.insert(sums.end(), {at::ones_like(of.adapter->a), at::ones_like(of.adapter->b)});
      kernels.add_adapter_gradients(dy, x, of, sums[1], sums[2]);
      return sums;
    };
    const auto found = gradients(fused, layer);
    const auto expected = gradients(plain, reference);
    for (size_t i = 0; i < found.size(); ++i) expect_close(found[i], expected[i]);
  }
}

TEST_P(KernelTest, PackingAgainFollowsTheWeights) {
  auto [layer, reference] = layers(64, 96, 8);
  for (const auto& tensor : {layer.weight, layer.bias, layer.adapter->a, layer.adapter->b})
    tensor.mul_(-2);
  fused.pack(layer);
  plain.pack(reference);
  const auto x = operands({20, 64});
  expect_close(fused.linear(x, layer, type), plain.linear(x, reference, type));
}

TEST_P(KernelTest, MlpAndItsGradient) {
  for (const auto& [rows, width] : std::vector<std::array<int64_t, 2>>{{333, 256}, {9, 32}}) {
    const auto [first, plain_first] = layers(width, 4 * width, 16);
    const auto [second, plain_second] = layers(4 * width, width, 0);
    const auto x = operands({rows, width});
    const auto expected = plain.mlp(x, plain_first, plain_second, true);
    expect_close(fused.mlp(x, first, second, false).output, expected.output);
    auto found = fused.mlp(x, first, second, true);
    if (!found.before_gelu.defined()) found.before_gelu = fused.linear(x, first, type);
    expect_close(found.output, expected.output);
    for (const bool activated : {false, true}) {
      const auto gradient = fused.gelu_gradient(x, second, found.before_gelu, activated);
      const auto definition = plain.gelu_gradient(x, plain_second, expected.before_gelu, activated);
      expect_close(gradient.before_gelu, definition.before_gelu);
      expect_close(gradient.activated, definition.activated);
    }
  }
}

TEST_P(KernelTest, AdaptedMlpGradients) {
  for (const auto& [rows, width, rank] : std::vector<std::array<int64_t, 3>>{
           {333, 256, 16}, {9, 40, 4}, {70, 1024, 8}, {40, 32, 20}}) {
    const auto [first, plain_first] = layers(width, 2 * width, rank);
    const auto [second, plain_second] = layers(2 * width, width, rank);
    const auto x = operands({rows, width});
    const auto dy = operands({rows, width});
    const auto before_gelu = operands({rows, 2 * width});
    const auto gradients = [&](const Kernels& kernels, const Layer& one, const Layer& two) {
      std::vector<Tensor> all;
      for (const auto* layer : {&one, &two})
        all.insert(all.end(), {at::ones_like(layer->adapter->a), at::ones_like(layer->adapter->b)});
      all.push_back(kernels.adapted_mlp_gradients(dy, x, before_gelu, one, two,
                                                  {{{all[0], all[1]}, {all[2], all[3]}}}));
      return all;
    };
    const auto found = gradients(fused, first, second);
    const auto expected = gradients(plain, plain_first, plain_second);
    for (size_t i = 0; i < found.size(); ++i) expect_close(found[i], expected[i]);
  }
}

TEST_P(KernelTest, WindowAttentionAndItsGradient) {
  struct Case {
    TokenGrid grid;
    Extent window;
    int64_t head_size;
    double scale;  // At 8, scores are so large that masked keys count.
  };
  for (const auto& [grid, window, head_size, scale] :
       std::vector<Case>{{{{4, 16, 20}, 1}, {2, 6, 12}, 64, 1},
                         {{{4, 7, 25}, 1}, {2, 6, 12}, 64, 1},
                         {{{4, 8, 10}, 2}, {2, 6, 12}, 64, 8},
                         {{{4, 4, 5}, 3}, {2, 6, 12}, 64, 1},
                         {{{4, 1, 1}, 1}, {2, 6, 12}, 64, 1},
                         {{{4, 9, 7}, 2}, {2, 4, 4}, 16, 1}}) {
    for (const bool shifted : {false, true}) {
      constexpr int64_t kHeads = 2;
      const auto windows = make_windows(grid, window, shifted, true, device);
      const auto qkv = operands({grid.size(), 3 * kHeads * head_size}, scale);
      const auto padding = operands({qkv.size(1)}, scale).to(at::kFloat);
      const auto found = fused.window_attention(qkv, padding, windows, kHeads, true);
      const auto expected = plain.window_attention(qkv, padding, windows, kHeads, true);
      expect_close(found.output, expected.output, scale);
      expect_close(fused.window_attention(qkv, padding, windows, kHeads, false).output,
                   expected.output, scale);
      const auto dy = operands(found.output.sizes());
      for (const bool of_padding : {false, true}) {
        const auto gradient =
            fused.window_attention_gradient(dy, qkv, padding, found, windows, kHeads, of_padding);
        const auto definition = plain.window_attention_gradient(dy, qkv, padding, expected, windows,
                                                                kHeads, of_padding);
        expect_close(gradient.qkv, definition.qkv, scale);
        // Masked padding has a gradient of next to nothing, so it is judged beside a token's.
        if (of_padding)
          expect_close(gradient.padding + qkv[0], definition.padding + qkv[0], 2 * scale);
      }
    }
  }
}

TEST_P(KernelTest, LevelAttentionAndItsGradient) {
  for (const auto& [levels, queries, heads, width] : std::vector<std::array<int64_t, 4>>{
           {13, 3, 8, 256}, {3, 13, 8, 512}, {3, 13, 16, 1024}, {1, 3, 2, 32}, {3, 4, 2, 64}}) {
    const int64_t length = width + (queries * heads + 15) / 16 * 16;
    const auto keys = operands({levels, 37, length});
    const auto bias = floats({levels, length});
    const auto expected = plain.level_attention(keys, bias, queries, heads, width);
    expect_close(fused.level_attention(keys, bias, queries, heads, width), expected);
    const auto dy = operands(expected.sizes());
    expect_close(fused.level_attention_gradient(dy, keys, bias, heads),
                 plain.level_attention_gradient(dy, keys, bias, heads));
  }
}

TEST_P(KernelTest, NormAndItsGradient) {
  std::vector<Affine> affines;
  for (const int64_t width : {32, 256, 512, 1024, 2048, 4096}) {
    affines.push_back({floats({width}), floats({width})});
    for (const int64_t run : {1, 13})
      affines.push_back({floats({3, width}), floats({3, width}), run});
  }
  for (const auto& affine : affines) {
    const int64_t width = affine.scale.size(-1);
    for (const auto& x : {operands({39, width}) + 3, floats({39, width}, 100)}) {
      for (const auto& residual : {Tensor(), floats({39, width}), floats({3, width})}) {
        for (const auto& request :
             std::vector<StreamRequest>{{true, {}}, {true, type}, {false, type}}) {
          const auto found = fused.norm(x, affine, residual, request);
          const auto expected = plain.norm(x, affine, residual, request);
          if (request.precise) {
            EXPECT_LT(relative_error(found.precise, expected.precise), 1e-5);
          }
          expect_close(found.operand, expected.operand);
        }
      }
      const auto precise = floats(x.sizes());
      const auto operand = operands(x.sizes());
      for (const auto& dy : std::vector<Stream>{{precise, {}}, {{}, operand}, {precise, operand}}) {
        for (const bool all : {false, true}) {
          const auto found = fused.norm_gradient(dy, x, affine, all, all);
          const auto expected = plain.norm_gradient(dy, x, affine, all, all);
          for (const auto part : {&NormGradient::input, &NormGradient::residual,
                                  &NormGradient::scale, &NormGradient::shift}) {
            expect_close(found.*part, expected.*part);
          }
        }
      }
    }
  }
}

TEST_P(KernelTest, GatherRows) {
  const TokenGrid grid{{4, 5, 3}, 2};
  const auto map = make_merge_map(grid, device);
  const auto x = operands({grid.size(), 32});
  const auto merged = fused.gather_rows(x, map.sources);
  EXPECT_TRUE(merged.equal(plain.gather_rows(x, map.sources)));
  EXPECT_TRUE(fused.gather_rows(merged, map.destinations).equal(x));
}

TEST_P(KernelTest, AbsoluteError) {
  const auto prediction = floats({69, 900});
  const auto target = floats({69, 900});
  target[0].copy_(prediction[0]);
  const auto fields = floats({69}).abs();
  const auto cells = floats({900}).relu();
  const auto found = fused.absolute_error(prediction, target, fields, cells);
  const auto expected = plain.absolute_error(prediction, target, fields, cells);
  EXPECT_LT(relative_error(found.value, expected.value), 1e-5);
  EXPECT_LT(relative_error(found.gradient, expected.gradient), 1e-6);
}

TEST_P(KernelTest, PairCrps) {
  const auto pair = floats({2, 69, 901});
  const auto target = floats({69, 901});
  pair[0][0].copy_(target[0]);
  pair[0][1].copy_(pair[1][1]);
  const auto fields = floats({69}).abs();
  const auto cells = floats({901}).relu();
  const auto leaf = pair.clone().requires_grad_();
  const auto defined =
      (((leaf - target).abs().sum(0) - 0.975 * (leaf[0] - leaf[1]).abs()) / 2 * fields.outer(cells))
          .sum();
  defined.backward();
  for (const auto* kernels : std::vector<const Kernels*>{&fused, &plain}) {
    const auto found = kernels->pair_crps(pair, target, fields, cells, 0.975F);
    EXPECT_LT(relative_error(found.value, defined), 1e-5);
    EXPECT_LT(relative_error(found.gradient, leaf.grad()), 1e-6);
  }
}

TEST_P(KernelTest, AdamW) {
  const auto start = floats({4, 5008}).abs();
  const auto after = [&](const Kernels& kernels, float factor) {
    auto all = start.clone();
    kernels.adamw({all[0], all[1], all[2], all[3]}, {.weight_decay = 0.1F},
                  at::tensor({0.5F, 3.0F, factor}).to(device));
    return all;
  };
  EXPECT_LT(relative_error(after(fused, 0.7F), after(plain, 0.7F)), 2e-5);
  auto untouched = start.clone();
  untouched[1].zero_();
  EXPECT_TRUE(after(fused, NAN).equal(untouched));
}

INSTANTIATE_TEST_SUITE_P(Formats, KernelTest,
                         ::testing::ValuesIn(testing::computes({"fp32", "bf16", "fp16", "int16"})),
                         testing::name_of);

}  // namespace
}  // namespace australis::ops
