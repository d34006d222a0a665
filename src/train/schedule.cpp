#include <cmath>
#include <numbers>

#include "australis/train/recipe.h"

namespace australis::train {

double Schedule::position(int64_t step) const {
  const auto end = static_cast<double>(first_plan());
  int64_t begun = 0;   // The step at which the present plan was made,
  double reached = 0;  // and the position there.
  const auto under_plan = [&](int64_t planned, int64_t at) {
    return reached + static_cast<double>(at - begun) *
                         ((end - reached) / static_cast<double>(planned - begun));
  };
  for (const auto& [after_step, from_steps] : replans) {
    if (step < after_step) return under_plan(from_steps, step);
    reached = under_plan(from_steps, after_step);
    begun = after_step;
  }
  return under_plan(steps, step);
}

int64_t Schedule::rollout_steps_at(int64_t step) const {
  if (step + 1 >= steps) return rollout_steps;
  const double reached = position(step);
  for (const auto& stage : stages) {
    if (reached < stage.until * static_cast<double>(first_plan())) return stage.steps;
  }
  return rollout_steps;
}

double Schedule::rate_factor(int64_t step) const {
  const double reached = position(step);
  const auto warmup = static_cast<double>(warmup_steps);
  if (reached < warmup) return std::fmin((reached + 1) / warmup, 1);
  const double done = (reached - warmup) / (static_cast<double>(first_plan()) - warmup);
  return (1 + std::cos(std::numbers::pi * done)) / 2;
}

Schedule Schedule::replanned(int64_t step, int64_t new_steps) const {
  auto changed = *this;
  changed.replans.push_back({step, steps});
  changed.steps = new_steps;
  return changed;
}

}  // namespace australis::train
