#include "australis/train/train.h"

#include "australis/io/files.h"
#include "australis/weights/hash.h"
#include "support/support.h"
#include "support/tensors.h"
#include "support/weather.h"
#include "train/learner.h"
#include "train/samples.h"

namespace australis::train {
namespace {

using testing::FailsWith;
using testing::relative_error;
using testing::times;

auto frames_of(int64_t rows, int64_t columns, int64_t count,
               const Layout& layout = {.levels = {500, 850}}) {
  return std::make_shared<forecast::Frames>(testing::simulated(rows, columns, count, layout));
}

// Adam's first moment after a few updates at a rate of zero is a fixed multiple of the gradient.
// There are three, so that on a GPU the last comes from a replayed graph.
at::Tensor gradient(const model::Model& model, const std::shared_ptr<forecast::Frames>& frames,
                    const ops::Compute& compute, TrainOptions options) {
  options.clip_norm = 0;
  Learner learner(model, frames, compute, options);
  const auto starts = std::span(frames->dataset().times()).subspan(1, options.batch_size);
  for (int64_t number = 1; number <= 3; ++number) learner.update(starts, starts, {}, number);
  return learner.optimiser().buffers().mean.cpu();
}

TEST(Samples, AnEpochHoldsEachStartOnceInAnOrderOfItsOwn) {
  const Samples samples(*frames_of(12, 12, 14), Hours(6),
                        {.period = times(0, 13), .rollout_steps = 2, .batch_size = 4, .epochs = 2});
  ASSERT_EQ(samples.asked_steps(), 6);
  const Schedule schedule{.steps = 6};
  std::vector<Time> seen;
  for (int64_t step = 0; step < 3; ++step)
    std::ranges::copy(samples.batch(schedule, step), std::back_inserter(seen));
  EXPECT_THAT(seen, ::testing::UnorderedElementsAreArray(samples.training()));
  EXPECT_NE(samples.batch(schedule, 0), samples.batch(schedule, 3));
}

TEST(Train, RefusesOverlappingPeriods) {
  auto model = testing::adapted_model(model::preset("tiny"));
  EXPECT_THAT(
      [&] {
        train(model, frames_of(12, 12, 9), {}, {.period = times(0, 5), .validation = times(5, 8)});
      },
      FailsWith("train.validation", "overlaps"));
}

TEST(Train, KeepsTheBestAdapterAndLeavesTheBaseAlone) {
  const testing::TemporaryFolder folder;
  auto model = testing::adapted_model(model::preset("tiny"),
                                      {.targets = {"all-linear"}, .trained = {"surf_norm"}});
  const auto base = weights::fingerprint(model.parameters);
  const auto frames = frames_of(12, 16, 16);
  const auto compute = ops::choose_compute();
  const TrainOptions options{.period = times(0, 9),
                             .validation = times(10, 15),
                             .rollout_steps = 2,
                             .batch_size = 3,
                             .epochs = 3,
                             .learning_rate = 1e-2,
                             .output_dir = folder.path()};
  const auto result = train(model, frames, compute, options);
  EXPECT_LT(*result.best_validation_loss, 0.95 * *result.initial_validation_loss);
  EXPECT_EQ(weights::fingerprint(model.parameters), base);
  EXPECT_EQ(std::ranges::count(io::read_text(folder / "metrics.csv"), '\n'), 1 + 9);

  model::attach_adapter(model, folder / "adapter");
  const double reloaded = Learner(model, frames, compute, options)
                              .evaluate(Samples(*frames, Hours(6), options).validation(), 2)
                              .loss;
  EXPECT_NEAR(reloaded, *result.best_validation_loss, 1e-5);
}

TEST(Train, StopsAtALossThatIsNotFinite) {
  auto model = testing::adapted_model(model::preset("tiny"));
  model.parameters.at("encoder.surf_norm.bias")[0] = NAN;
  EXPECT_THAT(
      [&] { train(model, frames_of(12, 12, 4), {}, {.period = times(0, 3), .rollout_steps = 1}); },
      FailsWith("step 1", "nan"));
}

TEST(Gradients, DoNotDependOnHowTheBatchIsCut) {
  const auto frames = frames_of(12, 20, 7);
  const auto compute = ops::choose_compute("auto", "fp32");
  for (const auto& lora : {model::LoraOptions{}, model::LoraOptions::all_weights()}) {
    const auto model = testing::adapted_model(model::preset("tiny"), lora);
    const auto whole =
        gradient(model, frames, compute, {.rollout_steps = 2, .batch_size = 3, .micro_batch = 3});
    EXPECT_LT(relative_error(gradient(model, frames, compute,
                                      {.rollout_steps = 2, .batch_size = 3, .micro_batch = 2}),
                             whole),
              1e-4);
  }
}

TEST(Gradients, DoNotDependOnRecomputation) {
  const auto dataset = testing::simulated(12, 20, 5);
  const auto compute = ops::choose_compute("auto", "fp32");
  auto model = testing::adapted_model(model::preset("tiny"), {.targets = {"all-linear"}});
  const Optimiser optimiser(*model.adapter, compute.device, 0, 0);
  model.adapter = optimiser.adapter();
  model::Network network(model, dataset->grid(), dataset->layout(), dataset->statics(), compute);
  const Objective objective(network, *dataset, {}, compute.device);
  const auto states = dataset->read(dataset->times()).unsqueeze(1).to(compute.device);
  const auto codes = network.time_codes(std::vector{dataset->times()[1]}, 3).to(compute.device);
  const auto gradient_with = [&](Recomputation recomputation) {
    optimiser.buffers().gradients.zero_();
    objective(states, codes, states.new_ones({1}), recomputation).backward();
    network.finish_gradients();
    return optimiser.buffers().gradients.clone();
  };
  const auto kept = gradient_with({});
  EXPECT_GT(kept.norm().item<double>(), 0);
  for (const auto recomputation :
       {Recomputation{2, false}, Recomputation{0, true}, Recomputation{2, true}}) {
    EXPECT_LT(relative_error(gradient_with(recomputation), kept), 1e-5);
  }
}

TEST(MemoryPlan, GivesUpSpeedStepByStep) {
  const auto model = testing::adapted_model(model::preset("tiny"));
  const auto dataset = testing::simulated(256, 256, 2);
  const ops::Compute gpu{at::kCUDA, ops::Format::bf16, ops::Format::fp16};
  const auto tighter = [&](const MemoryPlan& plan) {
    return plan_memory(model, *dataset, gpu, {}, plan.bytes - 1);
  };
  auto plan = plan_memory(model, *dataset, gpu, {}, int64_t{1} << 40);
  EXPECT_EQ(plan.micro_batch, 8);
  while (plan.recomputation.steps == 0) plan = tighter(plan);
  EXPECT_EQ(plan.micro_batch, 1);
  while (!plan.recomputation.blocks) plan = tighter(plan);
  EXPECT_THAT([&] { plan_memory(model, *dataset, gpu, {}, 1 << 20); },
              FailsWith("at least", "smaller region"));
}

class FullSizeOnGpu : public ::testing::Test {
 protected:
  void SetUp() override {
    if (ops::choose_compute().device.is_cpu()) GTEST_SKIP() << "There is no GPU.";
  }
};

// The parity tests hold the CPU's gradients to Python Aurora's.
TEST_F(FullSizeOnGpu, GradientsAgreeWithTheCpu) {
  const auto frames = frames_of(64, 80, 6, {});
  const TrainOptions options{.rollout_steps = 2, .batch_size = 1};
  for (const auto& lora : {model::LoraOptions{}, model::LoraOptions{.targets = {"all-linear"}},
                           model::LoraOptions::all_weights()}) {
    const auto model = testing::adapted_model(model::preset("small"), lora);
    const auto expected = gradient(model, frames, {}, options);
    for (const auto& compute : testing::computes({"fp32", "bf16", "fp16"})) {
      const double error = relative_error(gradient(model, frames, compute, options), expected);
      fmt::print("{} values, {}: gradient error {:.2e}\n", expected.numel(), to_string(compute),
                 error);
      EXPECT_LT(error, compute.backbone == ops::Format::fp32 ? 1e-3 : 3e-2);
    }
  }
}

TEST_F(FullSizeOnGpu, LossCurvesFollowFp32WithinFourGibibytes) {
  const auto frames = frames_of(64, 80, 40, {});
  const auto model = testing::adapted_model(model::preset("small"));
  const TrainOptions options{.period = times(0, 39), .memory_gib = 3.5};
  const Schedule schedule{.steps = 12};
  const Samples samples(*frames, Hours(6), options);
  at::Tensor reference;
  for (const auto& compute : testing::computes({"fp32", "bf16", "fp16"})) {
    Learner learner(model, frames, compute, options);
    std::vector<double> losses;
    losses.reserve(schedule.steps);
    for (int64_t step = 0; step < schedule.steps; ++step) {
      losses.push_back(learner
                           .update(samples.batch(schedule, step), samples.batch(schedule, step + 1),
                                   {1e-3}, step + 1)
                           .loss);
    }
    if (!reference.defined()) reference = at::tensor(losses);
    const auto gap = (at::tensor(losses) / reference - 1).abs().max().item<double>();
    fmt::print("{}, {}: loss {:.4f} to {:.4f}, within {:.1e} of fp32\n", to_string(compute),
               to_string(learner.plan()), losses.front(), losses.back(), gap);
    EXPECT_LT(losses.back(), 0.98 * losses.front());
    EXPECT_LT(gap, 5e-3);
  }
  const auto device = ops::choose_compute().device;
  ops::limit_memory(device, int64_t{1} << 50);
}

}  // namespace
}  // namespace australis::train
