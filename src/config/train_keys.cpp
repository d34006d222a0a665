// The keys of training, and which of them make a run the same run.
#include "config/schema.h"

namespace australis::config {
namespace {

Form<train::Selection> selection() {
  return form::record<train::Selection>([](Keys& keys, train::Selection& fields) {
    keys.add("rule", fields.rule, form::choice(select::named_rules()));
    keys.add("fraction", fields.fraction, form::positive(1));
    keys.add("rounds", fields.rounds, form::integer(1, 100));
  });
}

Form<std::optional<Period>> validation(bool& hold_out) {
  const auto dates = form::or_word(form::period(), "none");
  return {[dates, &hold_out](const Value& value) {
            hold_out = false;
            return dates.read(value);
          },
          [dates, &hold_out](const std::optional<Period>& period) {
            return !period && hold_out ? "null" : dates.write(period);
          }};
}

Form<train::VariableWeights> variable_weights() {
  return form::map_of(form::number(0), form::variable_name());
}

Form<std::vector<train::Replan>> replans() {
  return form::list_of(
      form::record<train::Replan>([](Keys& keys, train::Replan& replan) {
        keys.add("after_step", replan.after_step, form::integer(1)).required = true;
        keys.add("from_steps", replan.from_steps, form::integer(1)).required = true;
      }),
      0);
}

Form<train::RolloutStage> stage() {
  return form::record<train::RolloutStage>([](Keys& keys, train::RolloutStage& stage) {
    keys.add("steps", stage.steps, form::integer(1)).required = true;
    keys.add("until", stage.until, form::positive(1)).required = true;
  });
}

// Paths are left out, so that a run can move: the trainer compares what is in the files.
bool decides_training(const std::string& key) {
  static const std::set<std::string> free{
      "model.checkpoint",   "data.files",          "data.statics",
      "data.source",        "data.hres_forecasts", "model.allow_other_grid",
      "data.cache_gib",     "lora.start_from",     "train.memory_gib",
      "train.save_seconds", "train.hours"};
  const auto section = key.substr(0, key.find('.'));
  static const std::set<std::string> deciding{"seed", "precision", "threads", "model",
                                              "data", "lora",      "train"};
  return key == "boundary.width" || (deciding.contains(section) && !free.contains(key));
}

void declare_long_run_keys(Keys& keys, train::TrainOptions& train) {
  keys.add(
      "train.rollout_schedule", train.rollout_schedule,
      form::or_word(form::list_of(stage(), 0), "auto"),
      "Shorter roll-outs first, each until a share of the run, as in `[{steps: 1, until: 0.5}]`. "
      "`auto` is 1 step until 0.5, 2 until 0.7 and 4 until 0.9; for an ensemble, 1 until 0.3 and "
      "4 until 0.8. `[]` has none.");
  keys.add("train.replay_buffer", train.replay_buffer, form::integer(0, 1'000'000),
           "Forecasts kept under way, to train long leads one step at a time. Aurora kept 200.");
  keys.add("train.loss_units", train.loss_units,
           form::choice<train::LossUnits>({{"normalised", train::LossUnits::normalised},
                                           {"physical", train::LossUnits::physical}}),
           "`normalised`, or the study's `physical`, in which humidity counts for nothing.");
  keys.add(
      "train.rain_loss", train.rain_loss,
      form::choice<train::RainLoss>(
          {{"mean", train::RainLoss::mean}, {"median", train::RainLoss::median}}),
      "What a single forecast of rain aims at. `mean` keeps the total. `median` is an absolute "
      "error, and far too dry.");
  keys.add("train.decay_per_epoch", train.decay_per_epoch, form::positive(1),
           "A factor on the learning rate after each epoch, in place of the cosine.");
  keys.add("train.patience", train.patience, form::integer(1),
           "Stop after this many epochs without a better validation loss.");
  keys.add("train.replans", train.replans, replans(),
           "Written to `resolved/train.yaml`, to repeat a run whose length `train.hours` changed "
           "on the way.");
  keys.add("train.save_seconds", train.save_seconds, form::number(0),
           "Between saves of the run state. Default: 60, or more if saving would take over 2% of "
           "the run.");
}

}  // namespace

void declare_train_keys(Keys& keys, train::TrainOptions& train) {
  keys.add("train.period", train.period, form::period(),
           "The training dates. No sample reads outside them.");
  keys.add("train.validation", train.validation, validation(train.hold_out),
           "Dates on which the run is judged, and the best adapter kept. Default: blocks held out "
           "of `train.period`. "
           "`none` trains on every start, and keeps the last adapter unjudged.");
  keys.add("train.rollout_steps", train.rollout_steps, form::integer(1, kMostSteps),
           "Model steps in each sample.");
  keys.add("train.loss_steps", train.loss_steps,
           form::choice<train::LossSteps>(
               {{"all", train::LossSteps::all}, {"last", train::LossSteps::last}}),
           "The steps that the loss covers: `all` or `last`.");
  keys.add("train.variable_weights", train.variable_weights,
           form::or_word(variable_weights(), "auto"),
           "Weights in the loss that replace Aurora's, as in `{q: 2}`; `{}` keeps them all. `auto` "
           "makes the same relative gain count the same in every variable.");
  keys.add(
      "train.selection", train.selection, selection(),
      "Trains on a chosen share of the starts, as in `{rule: entropy-density, fraction: 0.2, "
      "rounds: 1}`, which are the defaults within it. The rules are those of `stations.rules`.");
  keys.add("train.batch_size", train.batch_size, form::integer(1, 1'000'000),
           "Samples per optimiser step.");
  keys.add("train.epochs", train.epochs, form::integer(1), "Passes over the period.");
  keys.add("train.max_steps", train.max_steps, form::integer(1),
           "Optimiser steps. When set, it decides the length of the run.");
  keys.add("train.hours", train.hours, form::positive(1e6),
           "A cap on the wall-clock time, with the race and validation. A run that would take "
           "longer gets fewer steps.");
  keys.add("train.learning_rate", train.learning_rate, form::or_word(form::number(0), "auto"),
           "AdamW's rate after the warm-up, from which it decays on a cosine. `auto` races a few "
           "on held-out starts.");
  keys.add("train.whole_learning_rate", train.whole_learning_rate, form::number(0),
           "The rate of `lora.trained`. Default: a tenth of an automatic `train.learning_rate`, or "
           "all of a given one.");
  keys.add("train.warmup_steps", train.warmup_steps, form::integer(0), "Default: 5% of the run.");
  keys.add("train.weight_decay", train.weight_decay, form::number(0), "AdamW's weight decay.");
  keys.add("train.clip_norm", train.clip_norm, form::number(0),
           "The largest norm of a gradient. 0 does not clip.");
  keys.add("train.micro_batch", train.micro_batch, form::integer(0),
           "Samples per pass, whose gradients add up to a batch. 0 chooses by the memory.");
  keys.add("train.memory_gib", train.memory_gib, form::number(0, 1e6),
           "The most memory that training may use. 0 stands for what is free.");
  declare_long_run_keys(keys, train);
}

std::map<std::string, std::string> training_settings(const Config& config) {
  std::map<std::string, std::string> settings;
  for (const auto& [key, value] : config.resolved) {
    if (decides_training(key)) settings[key] = value;
  }
  settings["ensemble.members"] = config.train.members > 1 ? "over 1" : "1";
  if (config.declared.empty()) settings.erase("data.declare");
  settings["lora.start_from"] = config.lora.start_from.empty() ? "unset" : "set";
  return settings;
}

std::map<std::string, std::string> recipe_keys(const train::Recipe& recipe) {
  const auto& schedule = recipe.schedule;
  const auto rate = form::number().write;
  const bool one_rate = recipe.whole_learning_rate == recipe.learning_rate;
  return {{"train.max_steps", std::to_string(schedule.steps)},
          {"train.hours", "null"},
          {"train.replans", replans().write(schedule.replans)},
          {"train.rollout_schedule", form::list_of(stage()).write(schedule.stages)},
          {"train.variable_weights", variable_weights().write(recipe.variable_weights)},
          {"train.warmup_steps", std::to_string(schedule.warmup_steps)},
          {"train.learning_rate", rate(recipe.learning_rate)},
          {"train.whole_learning_rate", one_rate ? "null" : rate(recipe.whole_learning_rate)}};
}

}  // namespace australis::config
