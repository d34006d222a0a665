#include "australis/train/train.h"

#include <spdlog/spdlog.h>
#include <spdlog/stopwatch.h>

#include "australis/core/error.h"
#include "australis/core/memory.h"
#include "australis/core/progress.h"
#include "train/csv_log.h"
#include "train/learner.h"
#include "train/samples.h"

namespace australis::train {
namespace {

void record_provenance(model::Model& model, const forecast::Frames& frames,
                       const TrainOptions& options) {
  if (!model.adapter)
    fail("train: expected a model with an adapter. Give it one with new_adapter.");
  auto& made = model.adapter->provenance;
  made.region = frames.dataset().grid().crop(frames.region()).box();
  made.layout = frames.dataset().layout();
  made.boundary_width = frames.boundary().width;
  made.training_data = options.data_description;
  made.training_periods.push_back(options.period);
  if (options.validation) made.training_periods.push_back(*options.validation);
}

}  // namespace

TrainResult train(model::Model& model, const std::shared_ptr<forecast::Frames>& frames,
                  const ops::Compute& compute, const TrainOptions& options) {
  frames->fit_cache_to(compute.device);
  const Samples samples(*frames, model.preset.step, options);
  record_provenance(model, *frames, options);
  Learner learner(model, frames, compute, options);
  const int64_t total = samples.total_steps();
  const int64_t warmup = options.warmup_steps.value_or(total / 20);
  spdlog::info("Training on {} starts for {} steps ({}; {}).", samples.training().size(), total,
               ops::to_string(compute), to_string(learner.plan()));

  TrainResult result{.steps = total, .samples = std::ssize(samples.training())};
  CsvLog metrics(options.output_dir, "metrics.csv",
                 "step,epoch,loss,learning_rate,gradient_norm,samples,seconds,memory_gib");
  CsvLog validation(options.validation ? options.output_dir : "", "validation.csv",
                    "step,epoch,loss");
  if (options.validation) {
    result.initial_validation_loss = learner.evaluate(samples.validation());
    validation.add(fmt::format("0,0,{:.7g}", *result.initial_validation_loss));
    spdlog::info("Validation loss before training: {:.5f}", *result.initial_validation_loss);
  }
  const auto keep_adapter = [&] {
    model.adapter = learner.optimiser().snapshot();
    if (!options.output_dir.empty())
      model::save_adapter(options.output_dir / "adapter", *model.adapter);
  };

  const spdlog::stopwatch clock;
  Progress progress("Training", total, "steps");
  for (int64_t step = 1; step <= total; ++step) {
    const int64_t epoch = (step - 1) / samples.steps_per_epoch() + 1;
    const double rate = options.learning_rate * learning_rate_factor(step - 1, warmup, total);
    const auto starts = samples.batch(step - 1);
    const auto update = learner.update(starts, samples.batch(step), rate, step);
    result.final_loss = update.loss;
    metrics.add(fmt::format("{},{},{:.7g},{:.5g},{:.5g},{},{:.4f},{:.3f}", step, epoch, update.loss,
                            rate, update.gradient_norm, starts.size(), clock.elapsed().count(),
                            static_cast<double>(ops::peak_memory(compute.device)) / kGibibyte));
    progress.advance(
        1, fmt::format("loss {:.4f}, gradient {:.3g}", update.loss, update.gradient_norm));

    if (options.validation && (step % samples.steps_per_epoch() == 0 || step == total)) {
      const double loss = learner.evaluate(samples.validation());
      const bool best = loss < result.best_validation_loss.value_or(INFINITY);
      validation.add(fmt::format("{},{},{:.7g}", step, epoch, loss));
      spdlog::info("Validation loss after epoch {}: {:.5f}{}", epoch, loss,
                   best ? " (the best so far)" : "");
      if (best) {
        result.best_validation_loss = loss;
        keep_adapter();
      }
    }
  }
  if (!options.validation) {
    keep_adapter();
  } else if (!result.best_validation_loss) {
    fail(
        "The validation loss was never finite, so no adapter was kept. Lower train.learning_rate.");
  } else if (result.best_validation_loss > result.initial_validation_loss) {
    spdlog::warn(
        "No epoch beat the starting weights on the validation period. Try a lower "
        "train.learning_rate.");
  }
  return result;
}

TrainEstimate estimate(const model::Model& model, const std::shared_ptr<forecast::Frames>& frames,
                       const ops::Compute& compute, const TrainOptions& options) {
  const Samples samples(*frames, model.preset.step, options);
  const auto plan = plan_memory(model, frames->dataset(), compute, options,
                                memory_budget(options, compute.device));

  // The last of a few one-step passes is timed, once caches are warm and any graph is captured.
  auto brief = options;
  brief.rollout_steps = 1;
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
  const double recomputed =
      static_cast<double>(plan.recomputation.steps) + (plan.recomputation.blocks ? steps : 0);
  const double work =
      epochs * static_cast<double>(samples.training().size()) * (steps + kForward * recomputed) +
      (std::ceil(epochs) + 1) * static_cast<double>(samples.validation().size()) * steps * kForward;
  return {std::ssize(samples.training()), std::ssize(samples.validation()), samples.total_steps(),
          plan.bytes, work * per_sample_step};
}

}  // namespace australis::train
