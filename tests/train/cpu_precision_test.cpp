#include "support/tensors.h"
#include "support/weather.h"
#include "train/learner.h"
#include "train/samples.h"

namespace australis::train {
namespace {

TEST(CpuPrecision, LossCurvesFollowFp32AndRepeatBitForBit) {
  const auto frames = std::make_shared<forecast::Frames>(testing::simulated(24, 32, 20));
  const TrainOptions options{
      .period = testing::times(0, 19), .rollout_steps = 2, .batch_size = 2, .max_steps = 20};
  const Samples samples(*frames, Hours(6), options);
  for (const auto& tuning :
       {std::pair{model::LoraOptions{}, 5e-3}, {model::LoraOptions::all_weights(), 2e-4}}) {
    const auto model = testing::adapted_model(model::preset("tiny"), tuning.first);
    const auto curve = [&](const ops::Compute& compute) {
      Learner learner(model, frames, compute, options);
      std::vector<double> losses;
      losses.reserve(samples.asked_steps());
      for (int64_t step = 0; step < samples.asked_steps(); ++step) {
        // One batch throughout, so that the curve shows the learning and not the weather.
        losses.push_back(learner.update(samples.batch({}, 0), {}, {tuning.second}, step + 1).loss);
      }
      return at::tensor(losses);
    };
    const auto reference = curve({});
    const auto fall = (reference[0] - reference[-1]).item<double>();
    EXPECT_GT(fall, 0.01 * reference[0].item<double>());
    auto forms = ops::leaner_for_training(ops::choose_compute("cpu"));
    for (const auto* name : {"bf16", "int16"}) forms.push_back(ops::choose_compute("cpu", name));
    for (const auto& compute : forms) {
      const auto precision = to_string(compute);
      const auto found = curve(compute);
      const auto gap = (found - reference).abs().max().item<double>();
      fmt::print("{}: the loss falls by {:.2e}, within {:.1e} of fp32\n", precision, fall, gap);
      EXPECT_LT(gap, 0.01 * fall) << precision;
      EXPECT_TRUE(found.equal(curve(compute))) << precision;
    }
  }
}

}  // namespace
}  // namespace australis::train
