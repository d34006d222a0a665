#include "australis/forecast/precision.h"
#include "australis/train/train.h"
#include "train/pace.h"
#include "train/planning.h"
#include "train/survey.h"

namespace australis::train {

TrainEstimate estimate(const model::Model& given, const std::shared_ptr<forecast::Frames>& analyses,
                       const ops::Compute& compute, const TrainOptions& options) {
  const auto frames = frames_to_train_on(given, analyses, options);
  const Samples samples(*frames, given.preset.step, options);
  auto model = given;
  if (model::layout_for(model, frames->dataset().layout()) != frames->dataset().layout() ||
      options.members > 1 || model.adapter->members > 1)
    survey(model, *frames, samples, options);
  const auto chosen =
      forecast::training_compute(model, *frames, compute, samples.training().front());
  Learner learner(model, frames, chosen, options);
  constexpr double kTimingSeconds = 9;
  const Pace pace(learner, samples, options, kTimingSeconds);

  const auto seconds = [&](int64_t steps) {
    const auto recipe = make_recipe(model, samples, options, steps);
    return pace.race_seconds(recipe) + pace.seconds_left(recipe, 0);
  };
  const int64_t asked = samples.asked_steps();
  const int64_t steps =
      options.hours
          ? most_steps_within(kPlannedShareOfHours * 3600 * *options.hours, 1, asked, seconds)
          : asked;
  const auto recipe = make_recipe(model, samples, options, steps);
  return {.samples = samples.epoch_size(),
          .validation_samples =
              samples.held_out().empty() ? 0 : samples.validation_count(recipe.validation_stride),
          .bytes = learner.plan().bytes,
          .steps = steps,
          .seconds = seconds(steps),
          .epochs = static_cast<double>(steps) / static_cast<double>(samples.steps_per_epoch()),
          .uncapped_steps = asked,
          .uncapped_seconds = seconds(asked)};
}

}  // namespace australis::train
