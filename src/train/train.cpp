#include "australis/train/train.h"

#include <spdlog/spdlog.h>

#include "australis/forecast/precision.h"
#include "australis/parallel/ranks.h"
#include "train/execution.h"
#include "train/loss_weights.h"
#include "train/planning.h"
#include "train/run.h"
#include "train/survey.h"

namespace australis::train {
namespace {

constexpr const char* kAnalyses = "the digest of the training and validation data";

TrainResult result_of(const RunState& state, const model::Model& model,
                      const forecast::Frames& frames, const Samples& samples,
                      std::optional<int64_t> resumed_from) {
  TrainResult result{
      .steps = state.step,
      .samples = samples.epoch_size(),
      .final_loss = state.last_loss,
      .recipe = *state.recipe,
      .race = state.race.trials,
      .validation_samples = samples.validation_count(state.recipe->validation_stride),
      .held_out = !samples.held_out().empty(),
      .errors = validation_errors(state, model.preset.step, frames, samples),
      .resumed_from = resumed_from,
      .selection_seconds = state.selection_seconds};
  if (state.validations.empty()) return result;
  result.initial_validation_loss = state.validations.front().loss;
  result.best_validation_loss = state.best().loss;
  result.kept_starting_weights = !state.has_improved();
  return result;
}

void warn_of_unreached_leads(const Samples& samples, const TrainOptions& options) {
  if (options.replay_buffer == 0) return;
  const int64_t rounds = samples.asked_steps() * options.batch_size / options.replay_buffer;
  if (rounds >= options.rollout_steps) return;
  spdlog::warn(
      "The run moves each forecast of train.replay_buffer only {} of {} steps. Train for longer, "
      "or with a smaller buffer.",
      rounds, options.rollout_steps);
}

void warn_of_own_lora(const model::Preset& preset, const TrainOptions& options) {
  if (preset.own_lora_rank == 0 || options.rollout_steps <= model::kOwnLoraSteps) return;
  spdlog::warn(
      "Training keeps the published LoRA of {0} on at every step, but forecasts drop it after step "
      "{1}. Set train.rollout_steps to {1} or fewer, so that the two agree.",
      preset.name, model::kOwnLoraSteps);
}

std::string describe(const Samples& samples) {
  const auto held_out = samples.held_out().size();
  return fmt::format("{} starts, with {} held out", samples.epoch_size(),
                     held_out == 0 ? "none" : std::to_string(held_out));
}

}  // namespace

TrainResult train(model::Model& model, const std::shared_ptr<forecast::Frames>& analyses,
                  const ops::Compute& compute, const TrainOptions& given) {
  const auto frames = frames_to_train_on(model, analyses, given);
  auto options = given;
  if (!options.began) options.began = std::chrono::steady_clock::now();
  auto saved = options.resume ? load_state(options.output_dir) : std::nullopt;
  if (saved && saved->first_format == 1) {
    options.hold_out = false;
    options.rain_loss = RainLoss::median;
  }

  frames->fit_cache_to(compute.device);
  Samples samples(*frames, model.preset.step, options);
  warn_of_unreached_leads(samples, options);
  warn_of_own_lora(model.preset, options);
  auto settings = options.settings;
  settings["data.files"] =
      fmt::format("data with the fingerprint {:.16}", survey(model, *frames, samples, options));
  settings["model.checkpoint"] = fmt::format("weights with the fingerprint {:.16}",
                                             model.adapter->provenance.base_fingerprint);
  const auto read = digest_of_analyses(*frames, samples, model.preset.step, options.rollout_steps);
  settings[kAnalyses] = read;
  model.adapter->provenance.record.inputs = {{kAnalyses, read}};
  model.adapter->provenance.record.numerics = kNumericsRevision;

  const auto first_step = saved ? std::optional(saved->step) : std::nullopt;
  if (saved) {
    saved->require_same(settings);
    if (saved->first_format == 1 && !saved->recipe)
      saved->recipe = first_format_recipe(samples, options);
    spdlog::info("Resuming from step {}{}.", saved->step,
                 saved->finished ? ": the run has finished" : "");
    if (saved->finished) {
      model::attach_adapter(model, options.output_dir / "adapter");
      return result_of(*saved, model, *frames, samples, first_step);
    }
    if (saved->numerics != kNumericsRevision)
      spdlog::warn(
          "The saved run computed otherwise than this release, so it will not match an unbroken "
          "one.");
  } else if (options.resume) {
    spdlog::info("Nothing was saved, so starting afresh from step 0.");
  }

  if (saved && saved->recipe) options.variable_weights = saved->recipe->variable_weights;
  if (!options.variable_weights && options.loss_units == LossUnits::normalised)
    options.variable_weights =
        balanced_weights(model, *frames, samples, options.observations != nullptr);
  auto chosen = forecast::training_compute(model, *frames, compute, samples.training().front());
  const auto plan = saved ? adopt(saved->choices, chosen, options) : std::nullopt;
  Learner learner(model, frames, chosen, options, plan);
  spdlog::info("Training on {} ({}; {}).", describe(samples), ops::to_string(chosen),
               to_string(learner.plan()));
  auto state = std::exchange(saved, std::nullopt).value_or(RunState{.metrics = kMetricsHeader});
  state.settings.merge(settings);
  state.choices = execution_settings(chosen, learner.plan());
  if (options.before_writing) options.before_writing();
  if (!parallel::is_first()) options.output_dir.clear();
  parallel::barrier();  // Every rank has read the state before the first writes it.
  Run(model, learner, samples, options, state).to_end();
  return result_of(state, model, *frames, samples, first_step);
}

}  // namespace australis::train
