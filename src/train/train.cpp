#include "australis/train/train.h"

#include <spdlog/spdlog.h>
#include <spdlog/stopwatch.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "australis/core/memory.h"
#include "australis/core/progress.h"
#include "australis/parallel/ranks.h"
#include "train/choices.h"
#include "train/csv_log.h"
#include "train/learner.h"
#include "train/selector.h"
#include "train/stop_signal.h"
#include "train/survey.h"

namespace australis::train {
namespace {

constexpr const char* kMetricsHeader =
    "step,epoch,loss,learning_rate,gradient_norm,samples,seconds,memory_gib,rollout_steps\n";
constexpr const char* kValidationFile = "validation.csv";
constexpr const char* kBest = "best/";
constexpr double kNotFinite = std::numeric_limits<double>::max();  // JSON has no NaN.

// The best after an epoch, or null.
const Validation* best_of(const std::vector<Validation>& validations) {
  if (validations.size() < 2) return nullptr;
  const auto best =
      std::ranges::min_element(std::span(validations).subspan(1), {}, &Validation::loss);
  return best->loss < kNotFinite ? &*best : nullptr;
}

TrainResult result_of(const RunState& state, const Samples& samples,
                      std::optional<int64_t> resumed_from) {
  TrainResult result{.steps = state.step,
                     .samples = samples.epoch_size(),
                     .final_loss = state.last_loss,
                     .resumed_from = resumed_from,
                     .selection_seconds = state.selection_seconds};
  if (!state.validations.empty()) result.initial_validation_loss = state.validations.front().loss;
  if (const auto* best = best_of(state.validations)) result.best_validation_loss = best->loss;
  return result;
}

/// A run from its present state to its end. Between any two of its actions it can be saved.
class Run {
 public:
  Run(model::Model& model, Learner& learner, Samples& samples, const TrainOptions& options,
      at::Device device, RunState& state)
      : model_(model),
        learner_(learner),
        samples_(samples),
        options_(options),
        device_(device),
        state_(state),
        metrics_(options.output_dir, "metrics.csv", state.metrics),
        validations_(options.validation ? options.output_dir : "", kValidationFile,
                     "step,epoch,loss\n"),
        seconds_before_(state.seconds) {
    for (const auto& validation : state.validations) log(validation);
    if (options.selection) samples.choose(state.selected);
    write_selection(samples, options);
    if (state.step == 0) return;
    learner.restore(state.tensors);
    if (best_of(state.validations) != nullptr) {
      model.adapter = learner.optimiser().snapshot();
      copy_saved(state.tensors, model.adapter->named_tensors(), kBest);
    }
    state.tensors.clear();
  }

  void to_end() {
    std::optional<StopSignal> signal;
    if (options_.stop_on_signal) signal.emplace();
    if (state_.step == 0) save();
    // An earlier run's table would pass for this one's.
    if (!options_.validation && !options_.output_dir.empty())
      std::filesystem::remove(options_.output_dir / kValidationFile);
    try {
      Progress progress("Training", samples_.total_steps(), "steps", state_.step);
      while (validation_is_due() || (state_.step < samples_.total_steps() && !has_stalled())) {
        validation_is_due() ? validate() : update(progress);
        if (since_save_.elapsed().count() >= options_.save_seconds.value_or(save_interval_)) save();
      }
    } catch (const Stopped& stopped) {
      save();
      parallel::barrier();  // The first rank to fail ends them all.

      fail("Stopped by {} after step {} of {}. The state is saved: add --resume to go on.",
           stopped.what(), state_.step, samples_.total_steps());
    }
    finish();
  }

 private:
  int64_t epoch_of(int64_t step) const {
    return (step + samples_.steps_per_epoch() - 1) / samples_.steps_per_epoch();
  }

  double seconds() const { return seconds_before_ + clock_.elapsed().count(); }

  double learning_rate(int64_t step) const {
    const int64_t warmup = options_.warmup_steps.value_or(samples_.total_steps() / 20);
    const bool by_epoch = options_.decay_per_epoch && step > warmup;
    return options_.learning_rate *
           (by_epoch ? std::pow(*options_.decay_per_epoch, epoch_of(step) - 1)
                     : learning_rate_factor(step - 1, warmup, samples_.total_steps()));
  }

  void choose() {
    const spdlog::stopwatch clock;
    samples_.choose(choose_starts(learner_, model_.preset, device_, samples_, options_));
    state_.selected = samples_.chosen();
    state_.selection_seconds += clock.elapsed().count();
    write_selection(samples_, options_);
  }

  void update(Progress& progress) {
    while (samples_.needs_choice(state_.step)) choose();
    const int64_t step = state_.step + 1;
    const double rate = learning_rate(step);
    const auto starts = samples_.batch(step - 1);
    const int64_t length = samples_.rollout_steps(step - 1);
    learner_.set_rollout_steps(length);
    const auto [loss, norm] = learner_.update(starts, samples_.batch(step), rate, step);
    state_.step = step;
    state_.last_loss = loss;
    metrics_.add(fmt::format("{},{},{:.7g},{:.5g},{:.5g},{},{:.4f},{:.3f},{}", step, epoch_of(step),
                             loss, rate, norm, starts.size(), seconds(),
                             static_cast<double>(ops::peak_memory(device_)) / kGibibyte, length));
    progress.advance(1, fmt::format("loss {:.4f}, gradient {:.3g}", loss, norm));
  }

  bool validation_is_due() const {
    const int64_t step = state_.step;
    return options_.validation &&
           (step % samples_.steps_per_epoch() == 0 || step == samples_.total_steps()) &&
           (state_.validations.empty() || state_.validations.back().step < step);
  }

  void log(const Validation& validation) {
    validations_.add(fmt::format("{},{},{:.7g}", validation.step, epoch_of(validation.step),
                                 validation.loss < kNotFinite ? validation.loss : NAN));
  }

  void validate() {
    const double loss = learner_.evaluate(samples_.validation());
    state_.validations.push_back({state_.step, std::isfinite(loss) ? loss : kNotFinite});
    log(state_.validations.back());
    const bool best = best_of(state_.validations) == &state_.validations.back();
    spdlog::info(
        "Validation loss {}: {:.5f}{}",
        state_.step == 0 ? "before training" : fmt::format("after epoch {}", epoch_of(state_.step)),
        loss, best ? " (the best so far)" : "");
    if (!best) return;
    model_.adapter = learner_.optimiser().snapshot();
    save_adapter();
  }

  // Epochs of shortened roll-outs, or before a selection's last round, do not count: the later ones
  // may yet do better.
  bool has_stalled() const {
    const auto* best = best_of(state_.validations);
    const auto counts = [&](const Validation& later) {
      return later.step > (best != nullptr ? best->step : 0) &&
             samples_.rollout_steps(later.step - 1) == options_.rollout_steps &&
             samples_.chosen_for(later.step - 1) == samples_.epoch_size();
    };
    return options_.patience &&
           std::ranges::count_if(state_.validations, counts) >= *options_.patience;
  }

  void save_adapter() const {
    if (!options_.output_dir.empty())
      model::save_adapter(options_.output_dir / "adapter", *model_.adapter);
  }

  void save() {
    if (options_.output_dir.empty()) return;
    since_save_.reset();
    auto saved = state_;
    saved.seconds = seconds();
    saved.metrics = metrics_.text();
    if (saved.step > 0 && !saved.finished) {
      saved.tensors = learner_.state();
      if (best_of(saved.validations) != nullptr) {
        for (const auto& [name, tensor] : model_.adapter->named_tensors())
          saved.tensors[kBest + name] = tensor;
      }
    }
    save_state(options_.output_dir, saved);
    save_interval_ = std::max(kShortestInterval, 50 * since_save_.elapsed().count());
    since_save_.reset();
  }

  void finish() {
    const auto* best = best_of(state_.validations);
    if (state_.step < samples_.total_steps()) {
      spdlog::info("Stopping early: {} epochs brought no better validation loss.",
                   *options_.patience);
    }
    if (!options_.validation) {
      model_.adapter = learner_.optimiser().snapshot();
    } else if (best == nullptr) {
      fail(
          "The validation loss was never finite, so no adapter was kept. Lower "
          "train.learning_rate.");
    } else if (best->loss > state_.validations.front().loss) {
      spdlog::warn(
          "No epoch beat the starting weights on the validation period. Try a lower "
          "train.learning_rate.");
    }
    save_adapter();
    metrics_.finish();
    validations_.finish();
    state_.finished = true;
    save();
  }

  static constexpr double kShortestInterval = 60;

  model::Model& model_;  ///< Its adapter is the best so far.
  Learner& learner_;
  Samples& samples_;
  const TrainOptions& options_;
  at::Device device_;
  RunState& state_;
  CsvLog metrics_;
  CsvLog validations_;
  double seconds_before_;
  double save_interval_ = kShortestInterval;
  spdlog::stopwatch clock_;
  spdlog::stopwatch since_save_;
};

void warn_of_unreached_leads(const Samples& samples, const TrainOptions& options) {
  if (options.replay_buffer == 0) return;
  const int64_t rounds = samples.total_steps() * options.batch_size / options.replay_buffer;
  if (rounds >= options.rollout_steps) return;
  spdlog::warn(
      "The run moves each forecast of train.replay_buffer only {} of {} steps. Train for longer, "
      "or with a smaller buffer.",
      rounds, options.rollout_steps);
}

}  // namespace

TrainResult train(model::Model& model, const std::shared_ptr<forecast::Frames>& frames,
                  const ops::Compute& compute, const TrainOptions& options) {
  frames->fit_cache_to(compute.device);
  Samples samples(*frames, model.preset.step, options);
  warn_of_unreached_leads(samples, options);
  auto settings = options.settings;
  settings["data.files"] =
      fmt::format("data with the fingerprint {:.16}", survey(model, *frames, samples, options));
  settings["model.checkpoint"] = fmt::format("weights with the fingerprint {:.16}",
                                             model.adapter->provenance.base_fingerprint);

  auto saved = options.resume ? load_state(options.output_dir) : std::nullopt;
  const auto first_step = saved ? std::optional(saved->step) : std::nullopt;
  auto chosen = compute;
  std::optional<MemoryPlan> plan;
  if (saved) {
    saved->require_same(settings);
    spdlog::info("Resuming from step {} of {}{}.", saved->step, samples.total_steps(),
                 saved->finished ? ": the run has finished" : "");
    if (saved->finished) {
      model::attach_adapter(model, options.output_dir / "adapter");
      return result_of(*saved, samples, first_step);
    }
    plan = adopt(saved->choices, chosen, options);
  } else if (options.resume) {
    spdlog::info("Nothing was saved, so starting afresh from step 0.");
  }

  Learner learner(model, frames, chosen, options, plan);
  spdlog::info("Training on {} starts for {} steps ({}; {}).", samples.epoch_size(),
               samples.total_steps(), ops::to_string(chosen), to_string(learner.plan()));
  auto state = std::exchange(saved, std::nullopt).value_or(RunState{.metrics = kMetricsHeader});
  state.settings = std::move(settings);
  state.choices = choices_of(chosen, learner.plan());
  if (options.before_writing) options.before_writing();
  auto own_options = options;
  if (!parallel::is_first()) own_options.output_dir.clear();
  parallel::barrier();  // Every rank has read the state before the first writes it.
  Run(model, learner, samples, own_options, chosen.device, state).to_end();
  return result_of(state, samples, first_step);
}

}  // namespace australis::train
