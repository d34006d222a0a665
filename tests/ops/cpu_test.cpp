// What is particular to the CPU back end, on every instruction set that this CPU has. CTest also
// runs kernels_test.cpp once for each set.
#include <sys/resource.h>

#include "australis/core/context.h"
#include "australis/ops/kernels.h"
#include "ops/cpu/instructions.h"
#include "support/support.h"
#include "support/tensors.h"

namespace australis::ops::cpu {
namespace {

using at::Tensor;
using testing::relative_error;
using enum InstructionSet;

// A cap on the instruction set falls back to a narrower one, which must not pass for a test of it.
class CapIsHeld : public ::testing::Environment {
  void SetUp() override {
    const char* cap = std::getenv("AUSTRALIS_MAX_ISA");
    if (cap != nullptr && *cap != '\0' && to_string(widest_instruction_set(cap)) != cap)
      GTEST_SKIP() << "This CPU lacks " << cap;
  }
};

[[maybe_unused]] const auto* const kCapIsHeld = ::testing::AddGlobalTestEnvironment(new CapIsHeld);

class CpuTest : public ::testing::TestWithParam<InstructionSet> {
 protected:
  void SetUp() override {
    // Without AMX, its calls run on AVX-512.
    if (!cpu_has(GetParam()) && !(GetParam() == amx && cpu_has(avx512_bf16))) {
      GTEST_SKIP() << "This CPU lacks " << to_string(GetParam());
    }
    use_instruction_set(GetParam());
    at::manual_seed(1);
  }
  void TearDown() override {
    use_instruction_set(first_set);
    at::set_num_threads(first_threads);
  }

  Layer packed(const Tensor& weight, Format format, int64_t rank = 0) const {
    Layer layer{.weight = weight, .format = format, .differentiable = true};
    if (rank > 0) {
      layer.adapter = {at::randn({rank, weight.size(1)}), at::randn({weight.size(0), rank}), 0.1};
    }
    fused.pack(layer);
    return layer;
  }

  // Every kernel whose work is shared among threads in more than one way.
  Tensor run_a_block(Format format) const {
    at::manual_seed(2);
    const auto type = operand_type(format);
    const TokenGrid grid{{4, 7, 15}, 1};
    const auto windows = make_windows(grid, {2, 6, 12}, false, true, at::kCPU);
    const auto up = packed(at::randn({192, 64}) / 8, format, 4);
    const auto down = packed(at::randn({64, 192}) / 8, format);
    const auto x = at::randn({grid.size(), 64}).to(type);
    const auto qkv = fused.linear(x, up, type);
    const auto padding = at::randn({192});
    const auto attended = fused.window_attention(qkv, padding, windows, 2, true);
    const auto dy = fused.window_attention_gradient(x, qkv, padding, attended, windows, 2, true);
    std::vector results{at::zeros({192, 64}), at::zeros({4, 64}), at::zeros({192, 4})};
    fused.add_weight_gradient(dy.qkv, x, up, results[0]);
    fused.add_adapter_gradients(dy.qkv, x, up, results[1], results[2]);
    results.insert(results.end(),
                   {attended.output, dy.padding, fused.mlp(x, up, down, false).output,
                    fused.input_gradient(dy.qkv.slice(0, 0, 21), up),
                    fused.norm_gradient({{}, dy.qkv}, qkv, {padding}, false, true).scale});
    for (auto& result : results) result = result.flatten().to(at::kFloat) / result.norm();
    return at::cat(results);
  }

  const Kernels& fused = kernels_for(at::kCPU);
  InstructionSet first_set = instruction_set();
  int first_threads = at::get_num_threads();
};

TEST_P(CpuTest, AutoTakesBf16OnlyWhereItIsNative) {
  const auto compute = choose_compute("cpu", "auto");
  EXPECT_EQ(compute.backbone, GetParam() >= avx512_bf16 ? Format::bf16 : Format::int16);
  EXPECT_EQ(compute.perceiver, Format::int16);
}

TEST_P(CpuTest, ProductsBearOutliersAThousandTimesTheTypicalValue) {
  for (const auto& [format, bound] : {std::pair{Format::int16, 1e-3}, {Format::bf16, 5e-3}}) {
    for (const auto& [in, out] : {std::pair{1024, 96}, {77, 35}}) {
      const auto with_outliers = [&](int64_t columns) {
        auto values = at::randn({50, columns});
        values.select(1, 5).mul_(1000);
        values[7].mul_(1000);
        values[20][9] = -1000;
        return values.to(operand_type(format));
      };
      const auto layer = packed(at::randn({out, in}), format);
      const auto x = with_outliers(in);
      const auto dy = with_outliers(out);
      const auto worst_row = [](const Tensor& found, const Tensor& expected) {
        return ((found - expected).norm(2, 1) / expected.norm(2, 1)).max().item<double>();
      };
      const auto wide = [](const Tensor& values) { return values.to(at::kFloat); };
      EXPECT_LT(worst_row(fused.linear(x, layer, at::kFloat), wide(x).mm(layer.weight.t())), bound);
      EXPECT_LT(worst_row(fused.input_gradient(dy, layer), wide(dy).mm(layer.weight)), bound);
      const auto gradient = at::zeros_like(layer.weight);
      fused.add_weight_gradient(dy, x, layer, gradient);
      EXPECT_LT(relative_error(gradient, wide(dy).t().mm(wide(x))), bound);
    }
  }
}

TEST_P(CpuTest, Int16SumsDoNotOverflowAtAnyMagnitude) {
  // Equal rows are the worst case of the Cauchy-Schwarz bound.
  for (const int64_t in : {2, 3, 8192}) {
    const auto layer = packed(at::ones({in > 3 ? 8 : in, in}), Format::int16);
    for (const double size : {1e-15, -1.0, 1e15}) {
      const auto y = fused.linear(at::full({3, in}, size), layer, at::kFloat);
      EXPECT_LT((y / (size * in) - 1).abs().max().item<double>(), 2e-3) << in << ' ' << size;
    }
    for (const double size : {0.0, 1e-30}) {
      const auto y = fused.linear(at::full({3, in}, size), layer, at::kFloat);
      EXPECT_LE(y.abs().max().item<double>(), 2 * size * in);
    }
  }
}

TEST_P(CpuTest, AValueThatIsNotFiniteSpoilsItsOwnRowOnly) {
  for (const auto format : {Format::fp32, Format::bf16, Format::int16}) {
    for (const float bad : {NAN, INFINITY}) {
      const auto layer = packed(at::randn({64, 64}), format);
      auto x = at::randn({10, 64}).to(operand_type(format));
      x[3][40] = bad;
      const auto finite = fused.mlp(x, layer, layer, false).output.isfinite();
      EXPECT_FALSE(finite[3].any().item<bool>());
      EXPECT_EQ(finite.sum().item<int64_t>(), 9 * 64);
      const auto gradient = at::zeros({64, 64});
      fused.add_weight_gradient(at::ones_like(x), x, layer, gradient);
      EXPECT_FALSE(gradient.select(1, 40).isfinite().any().item<bool>());
    }
  }
}

TEST_P(CpuTest, GeluIsTheExactOne) {
  const auto identity = packed(at::ones({1, 1}), Format::fp32);
  const auto x = at::linspace(-12, 12, 4801).unsqueeze(1);
  const auto found = fused.gelu_gradient(at::ones_like(x), identity, x, true);
  const auto exact = x.to(at::kDouble);
  EXPECT_LT((found.activated - at::gelu(exact)).abs().max().item<double>(), 1e-6);
  const auto slope = at::gelu_backward(at::ones_like(exact), exact);
  EXPECT_LT((found.before_gelu - slope).abs().max().item<double>(), 1e-6);
}

TEST_P(CpuTest, GeluAfterANarrowProductIsWithinItsRounding) {
  const auto identity = packed(at::ones({1, 1}), Format::int16);
  const auto x = at::cat({at::linspace(-12, 12, 4801), at::tensor({-1e6F, 1e6F})}).unsqueeze(1);
  const auto found = fused.gelu_gradient(at::ones_like(x), identity, x, true);
  const auto exact = x.to(at::kDouble);
  EXPECT_LT(((found.activated - at::gelu(exact)) / exact.clamp_min(1)).abs().max().item<double>(),
            7e-5);
  const auto slope = at::gelu_backward(at::ones_like(exact), exact);
  EXPECT_LT((found.before_gelu - slope).abs().max().item<double>(), 2.2e-4);
}

// On AVX2, many rows go by Strassen's method, and a few by the ordinary one.
TEST_P(CpuTest, ARowHasTheSameBitsAmongManyRowsAsAmongFew) {
  for (const auto& [rows, in, out] :
       std::vector<std::array<int64_t, 3>>{{48, 256, 256}, {101, 512, 288}, {403, 1024, 256}}) {
    // Single spikes make the sums of quadrants as large as they can be, and constants the products.
    const auto spikes = [&](int64_t lines) {
      return at::randn({lines, 1}).sign() *
             at::arange(in).remainder(8).eq(0).logical_and(at::arange(in).remainder(in / 2).lt(16));
    };
    auto with_outlier = at::randn({rows, in});
    with_outlier[9][3] = 1e4;
    for (const auto& [x, weight] : {std::pair{at::randn({rows, in}), at::randn({out, in})},
                                    {spikes(rows), spikes(out)},
                                    {at::ones({rows, in}), -at::ones({out, in})},
                                    {with_outlier, at::randn({out, in})}}) {
      const auto layer = packed(weight, Format::int16);
      std::vector<Tensor> parts;
      for (const auto& few : x.split(20)) parts.push_back(fused.linear(few, layer, at::kFloat));
      const auto y = fused.linear(x, layer, at::kFloat);
      EXPECT_TRUE(y.equal(at::cat(parts))) << rows;
      EXPECT_LT(relative_error(y, x.mm(weight.t())), 2e-3) << rows;
    }
  }
}

TEST_P(CpuTest, Int8GradientsAreCloseAndNeverOverflow) {
  const auto error = [&](const Tensor& dy, const Tensor& weight) {
    auto layer = packed(weight, Format::int16, 4);
    layer.adapter->b.mul_(weight.abs().mean());
    layer.int8_gradients = true;
    auto reference = layer;
    fused.pack(layer);
    const Kernels plain;
    plain.pack(reference);
    const auto expected = plain.input_gradient(dy, reference).to(at::kDouble);
    return ((fused.input_gradient(dy, layer) - expected).norm(2, 1) / expected.norm(2, 1));
  };
  const auto worst = [](const Tensor& errors) { return errors.max().item<double>(); };
  for (const auto& [in, out] : {std::pair{77, 32}, {256, 1024}}) {
    const auto weight = at::randn({out, in}) * at::rand({out, 1});
    auto dy = at::randn({50, out}) * at::logspace(-12, 12, 50).unsqueeze(1);
    EXPECT_LT(worst(error(dy, weight)), 3e-2);
    EXPECT_EQ(worst(error(dy, weight)) > 3e-3, GetParam() == avx2) << "Only AVX2 uses int8.";
    // A column of weights in line with the gradient is the worst case for the 16-bit sums.
    const auto signs = at::randn({out}).sign();
    const auto aligned = at::randn({out, in}) / 100;
    aligned.select(1, 2).copy_(signs);
    EXPECT_LT(worst(error(at::stack({signs, -signs}), aligned)), 5e-2);
    dy[7][5] = NAN;
    EXPECT_TRUE(error(dy, weight).isnan().equal(at::arange(50).eq(7)));
  }
}

TEST_P(CpuTest, TheSameThreadCountGivesTheSameBitsAndAnotherTheSameValues) {
  at::set_num_threads(1);
  const auto expected = run_a_block(Format::fp32);
  for (const auto& [format, bound] :
       {std::pair{Format::fp32, 1e-5}, {Format::int16, 1e-3}, {Format::bf16, 2e-2}}) {
    for (const int threads : {2, 5}) {
      at::set_num_threads(threads);
      const auto found = run_a_block(format);
      EXPECT_TRUE(found.equal(run_a_block(format)));
      EXPECT_LT(relative_error(found, expected), bound);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Sets, CpuTest,
                         ::testing::Values(baseline, avx2, avx2_vnni, avx512, avx512_vnni,
                                           avx512_bf16, amx),
                         [](const auto& test) { return std::string(to_string(test.param)); });

TEST(InstructionSets, ACapNarrowsButNeverWidens) {
  EXPECT_EQ(widest_instruction_set("baseline"), baseline);
  EXPECT_EQ(widest_instruction_set("amx"), widest_instruction_set());
  EXPECT_THAT([] { widest_instruction_set("avx3"); },
              testing::FailsWith("AUSTRALIS_MAX_ISA", "avx2, avx2_vnni", "'avx3'"));
}

TEST(CpuMemory, TensorsReuseFreedPagesWithoutOverlapping) {
  kernels_for(at::kCPU);
  Context context;
  context.use_memory_pool();
  const auto churn = [] {
    std::vector<Tensor> live(16);
    for (int turn = 0; turn < 200; ++turn) {
      auto& tensor = live[turn * turn % 13 + turn % 4];
      ASSERT_TRUE(!tensor.defined() || tensor.eq(tensor.numel()).all().item<bool>());
      const int64_t size = 1000 + turn * 7919 % 400000;
      tensor = at::full({size}, size, at::kInt);
    }
    at::ones({20 << 20});
  };
  const auto faults = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt;
  };
  churn();
  churn();
  const auto before = faults();
  churn();
  EXPECT_LT(faults() - before, 30);
}

}  // namespace
}  // namespace australis::ops::cpu
