#include <spdlog/stopwatch.h>

#include <cmath>

#include "australis/train/train.h"
#include "train/learner.h"
#include "train/selector.h"
#include "train/survey.h"

namespace australis::train {

TrainEstimate estimate(const model::Model& given, const std::shared_ptr<forecast::Frames>& frames,
                       const ops::Compute& compute, const TrainOptions& options) {
  const Samples samples(*frames, given.preset.step, options);
  auto model = given;
  if (model::layout_for(model, frames->dataset().layout()) != frames->dataset().layout())
    survey(model, *frames, samples, options);
  const auto plan = plan_memory(model, frames->dataset(), compute, options,
                                memory_budget(options, compute.device));

  // The last of a few one-step passes is timed, once caches are warm and any graph is captured.
  auto brief = options;
  brief.rollout_steps = 1;
  brief.replay_buffer = 0;
  brief.batch_size = brief.micro_batch = plan.micro_batch;
  Learner learner(model, frames, compute, brief);
  const std::vector starts(plan.micro_batch, samples.training().front());
  spdlog::stopwatch clock;
  for (int64_t number = 1; number <= (compute.device.is_cpu() ? 2 : 3); ++number) {
    clock.reset();
    learner.update(starts, {}, 0, number);
  }
  const double per_sample_step = clock.elapsed().count() / static_cast<double>(plan.micro_batch);

  // A forward pass, in validation or recomputed, costs a little under half of both passes.
  constexpr double kForward = 0.45;
  const double epochs =
      static_cast<double>(samples.total_steps()) / static_cast<double>(samples.steps_per_epoch());
  const auto steps = static_cast<double>(options.rollout_steps);
  constexpr int64_t kPoints = 100;
  double trained = 0;  // The mean steps in a sample.
  for (int64_t point = 0; point < kPoints; ++point)
    trained += static_cast<double>(samples.rollout_steps(point * samples.total_steps() / kPoints)) /
               kPoints;
  if (options.replay_buffer > 0) trained = 1;
  const double recomputed = std::min(static_cast<double>(plan.recomputation.steps), trained) +
                            (plan.recomputation.blocks ? trained : 0);
  const double work =
      epochs * static_cast<double>(samples.epoch_size()) * (trained + kForward * recomputed) +
      selection_passes(samples, options) * kForward +
      (std::ceil(epochs) + 1) * static_cast<double>(samples.validation().size()) * steps * kForward;
  return {samples.epoch_size(), std::ssize(samples.validation()), samples.total_steps(), plan.bytes,
          work * per_sample_step};
}

}  // namespace australis::train
