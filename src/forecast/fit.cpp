#include "australis/forecast/fit.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "australis/core/error.h"
#include "australis/forecast/driver.h"

namespace australis::forecast {
namespace {

// How the levels or the spacing differ from the training's, as a clause. Empty if they do not.
std::string grid_difference(const model::TuningRecord& made, const data::Dataset& dataset) {
  if (const auto& levels = dataset.layout().levels;
      !std::ranges::is_permutation(made.layout.levels, levels)) {
    return fmt::format("was trained on the levels {} hPa, not {}",
                       fmt::join(made.layout.levels, " "), fmt::join(levels, " "));
  }
  const auto spacing = dataset.grid().spacing();
  const auto alike = [](double then, double now) { return std::abs(then - now) <= 0.01 * now; };
  if (!made.spacing || std::ranges::equal(*made.spacing, spacing, alike)) return {};
  return fmt::format("was trained on cells of {:.3g} degrees, not {:.3g}",
                     fmt::join(*made.spacing, " by "), fmt::join(spacing, " by "));
}

bool same_variables(const Layout& one, const Layout& other) {
  using std::ranges::is_permutation;
  return is_permutation(one.surface, other.surface) &&
         is_permutation(one.upper_air, other.upper_air) &&
         is_permutation(one.statics, other.statics);
}

}  // namespace

void require_fit(const model::Model& model, const Frames& frames) {
  const auto* made = model.tuning();
  // Weights that have not been trained yet fit anything.
  if (made == nullptr) return;
  model::layout_for(model, frames.dataset().layout());
  const auto* what = model.adapter ? "adapter" : "checkpoint";
  if (!model.adapter && made->wrap_longitude != model.wrap_longitude) {
    fail<ConfigError>("The checkpoint was trained with model.wrap_longitude: {}. Set it so.",
                      made->wrap_longitude);
  }
  if (made->boundary_width > 0 && frames.boundary().width == 0) {
    fail<ConfigError>(
        "The {} was trained with boundaries, and cannot run without them. Set boundary.width: "
        "{}, and boundary.driver to `analysis` or to global forecast files.",
        what, made->boundary_width);
  }
  if (model.allow_other_grid || made->training_periods.empty()) return;
  if (const auto difference = grid_difference(*made, frames.dataset()); !difference.empty()) {
    fail<ConfigError>(
        "The {} {}. Give it data like its training's, or set model.allow_other_grid: true to run "
        "it "
        "all the same.",
        what, difference);
  }
}

Caveats caveats_of(const model::Model& model, const Frames& frames, int64_t members) {
  const auto& dataset = frames.dataset();
  const auto& boundary = frames.boundary();
  const auto origin = dataset.origin();
  auto caveats = boundary.caveats();
  auto& notes = caveats.notes;
  if (origin.from_forecasts) notes.insert("took forecasts in place of analyses");
  if (members > 1 && drives_members_alike(boundary))
    notes.insert(
        "has one boundary for all its members, so their spread leaves out the driver's error");
  const auto* made = model.tuning();
  if (made == nullptr || made->training_periods.empty()) return caveats;

  caveats.add(made->record.caveats);
  caveats.add({.training_periods = made->training_periods});
  if (auto difference = grid_difference(*made, dataset); !difference.empty())
    notes.insert(std::move(difference));
  if (!same_variables(made->layout, model.adapter ? model::layout_for(model, dataset.layout())
                                                  : dataset.layout()))
    notes.insert("was trained on other variables");
  if (made->region != dataset.grid().crop(frames.region()).box())
    notes.insert(fmt::format("was trained on another region ({})", to_string(made->region)));
  if (made->boundary_width > 0 && made->boundary_width != boundary.width) {
    notes.insert(fmt::format("was trained within a ring of {} cells, not {}", made->boundary_width,
                             boundary.width));
  }
  if (!origin.source.empty() && origin.source != made->source) {
    notes.insert(fmt::format("starts from {}, but was trained on {}", origin.source,
                             made->source.empty() ? "data of no stated source" : made->source));
  }
  return caveats;
}

}  // namespace australis::forecast
