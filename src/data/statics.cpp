#include "data/statics.h"

#include <ATen/ATen.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "australis/core/error.h"
#include "data/planes.h"

namespace australis::data {
namespace {

using at::Tensor;

constexpr size_t kMostFilesCompared = 8;
constexpr double kGravity = 9.80665;

struct Sample {
  const Part* part;
  std::vector<float> values;

  Copy copy() { return {values, part}; }
};

Sample first_of(const Part& part, const Grid& grid) {
  return {&part, read_plane(part, part.field->records->front().position, grid)};
}

bool changes_with_time(const Part& part, const Grid& grid) {
  const auto& records = *part.field->records;
  if (records.size() < 2 || part.field->connections > 0) return false;
  auto first = first_of(part, grid);
  for (const size_t later : std::set{size_t{1}, records.size() / 2, records.size() - 1}) {
    Sample other{&part, read_plane(part, records[later].position, grid)};
    if (disagreement(first.copy(), other.copy())) return true;
  }
  return false;
}

// Two models' maps of the ground differ in detail. These differ by half of all that varies in them,
// and by more than the ripples that a spectral model leaves on the sea.
void require_alike(const Sample& one, const Sample& other, const Variable& variable) {
  auto first = at::tensor(one.values);
  auto second = at::tensor(other.values);
  const auto both = (first + second).isfinite();
  first = first.masked_select(both);
  second = second.masked_select(both);
  const auto difference = (first - second).square().mean().sqrt().item<double>();
  const double variation =
      std::max(first.std(false).item<double>(), second.std(false).item<double>());
  const double least = variable.name == "z_sfc" ? 100 * kGravity : variable.name == "lsm" ? 0.2 : 1;
  if (!(difference > std::max(variation / 2, least))) return;
  fail(
      "'{}' in {} and '{}' in {} disagree about the static field {}, by {:.3g} in a typical cell. "
      "One of them may be upside down, in other units, or not the ground. Remove the wrong one.",
      one.part->field->name, one.part->field->file, other.part->field->name,
      other.part->field->file, variable.name, difference);
}

[[noreturn]] void refuse_changing(const Part& part, const Variable& variable) {
  fail(
      "'{}' in {} changes with time, so it is not the static field {}. If it belongs to a "
      "pressure level, give it a level coordinate. Name a file of the ground with data.statics.",
      part.field->name, part.field->file, variable.name);
}

// How badly a mask fits the orography: the slope between cells of water, over the mean slope. Seas
// and lakes are flat. NaN where there is too little water or relief to tell.
double slope_of_water(const Tensor& mask, const Tensor& orography) {
  constexpr int64_t kFewestPairs = 24;
  const auto water = mask < 0.01;
  const auto pairs = at::cat({(water.slice(0, 1) & water.slice(0, 0, -1)).flatten(),
                              (water.slice(1, 1) & water.slice(1, 0, -1)).flatten()});
  const auto slopes =
      at::cat({orography.diff(1, 0).flatten(), orography.diff(1, 1).flatten()}).abs();
  const auto mean = slopes.mean().item<double>();
  const auto count = pairs.sum().item<int64_t>();
  if (count < kFewestPairs || mean < kGravity) return NAN;
  return (slopes * pairs).sum().item<double>() / static_cast<double>(count) / mean;
}

// The same for the soil type, which is 0 on water: the share of cells where the two differ, over
// the share that chance would give. NaN without enough of both land and water.
double soil_on_water(const Tensor& mask, const Tensor& soil) {
  const auto share = [](const Tensor& cells) { return cells.to(at::kFloat).mean().item<double>(); };
  const double land = share(soil > 0.5);
  return land < 0.1 || land > 0.9 ? NAN
                                  : share((mask > 0.5) != (soil > 0.5)) / (2 * land * (1 - land));
}

// Refuses a mask that fits another field badly as it is, and well once it is turned.
void require_upright(const Series& mask, const Series& other, const Grid& region) {
  constexpr double kBadFit = 0.6;
  constexpr double kGoodFit = 0.12;
  const Part& of_mask = mask.parts.front();
  const Part& of_other = other.parts.front();
  // A file is turned about its own middle, not the region's.
  auto grid = ordered_grid(*of_mask.field->axes, of_mask.field->file);
  if (of_mask.field->connections > 0 || !locate(grid, *of_other.field->axes).complete())
    grid = region;
  // Every few cells serve, as long as they lie evenly about the middle.
  const auto thinned = [](int64_t size) {
    constexpr int64_t kMostCells = 200;
    return at::linspace(0, size - 1, std::min(size, kMostCells)).round().to(at::kLong);
  };
  const auto read = [&](const Part& part) {
    return at::tensor(first_of(part, grid).values)
        .view({grid.rows(), grid.columns()})
        .index_select(0, thinned(grid.rows()))
        .index_select(1, thinned(grid.columns()));
  };
  const auto land = read(of_mask);
  const auto field = read(of_other);
  const auto misfit = other.variable->name == "slt" ? soil_on_water : slope_of_water;
  if (!(misfit(land, field) > kBadFit)) return;
  const std::pair<const char*, Tensor> turned[]{
      {"upside down", land.flip(0)},
      {"mirrored from east to west", land.flip(1)},
      {"shifted by half its longitudes", land.roll(land.size(1) / 2, 1)},
      {"with land and sea exchanged", 1 - land}};
  for (const auto& [how, candidate] : turned) {
    if (!(misfit(candidate, field) < kGoodFit)) continue;
    fail(
        "The land-sea mask '{}' in {} contradicts '{}' in {}, but would fit it {}. Correct "
        "whichever is wrong, or name a sound file with data.statics.",
        of_mask.field->name, of_mask.field->file, of_other.field->name, of_other.field->file, how);
  }
}

// The highest lakes, in Tibet, fill only a few cells.
void require_low_water(const Tensor& mask, const Tensor& orography, const formats::Field& field) {
  constexpr double kHighestWater = 4000;
  constexpr int64_t kFewestCells = 16;
  const auto water = orography.masked_select(mask < 0.01) / kGravity;
  const auto height = water.numel() >= kFewestCells ? water.median().item<double>() : 0;
  if (height < kHighestWater || orography.std().item<double>() > 50 * kGravity) return;
  fail(
      "'{}' in {} is not the ground: it is nearly flat, and puts the water of the land-sea mask at "
      "{:.0f} m. If it belongs to a pressure level, give it a level coordinate. Name a file of the "
      "ground with data.statics.",
      field.name, field.file, height);
}

}  // namespace

void settle_static(Series& series, const Grid& grid) {
  // The parts in the order of their first times.
  std::vector<int64_t> order;
  std::set<int64_t> seen;
  for (const auto& entry : *series.entries) {
    if (seen.insert(entry.part).second) order.push_back(entry.part);
  }
  std::vector<Sample> steady;
  const size_t count = std::min(order.size(), kMostFilesCompared);
  for (size_t i = 0; i < order.size(); ++i) {
    // Once a sound one is found, a sample of the others is enough.
    const bool sampled = (i * count) % order.size() < count || i + 1 == order.size();
    const Part& part = series.parts[order[i]];
    if ((steady.empty() || sampled) && !changes_with_time(part, grid))
      steady.push_back(order.size() == 1 ? Sample{&part} : first_of(part, grid));
  }
  if (steady.empty()) refuse_changing(series.parts[order.front()], *series.variable);
  size_t changes = 0;
  for (size_t i = 1; i < steady.size(); ++i) {
    require_alike(steady.front(), steady[i], *series.variable);
    changes += disagreement(steady[i - 1].copy(), steady[i].copy()) ? 1 : 0;
  }
  // A new version of a model may bring a new map, but not in every file.
  if (changes >= 3 && changes + 1 == steady.size())
    refuse_changing(*steady.front().part, *series.variable);

  // ERA5's final and preliminary data can share a time, each with the other's half missing.
  const int64_t chosen = steady.front().part - series.parts.data();
  const Stamp first = std::ranges::find(*series.entries, chosen, &Entry::part)->stamp;
  std::vector<Entry> entries;
  for (const auto& entry : *series.entries) {
    if (entry.part == chosen && entry.stamp == first)
      entries.push_back({{formats::kNoTime, formats::kNoTime}, entry.since, 0, entry.position});
  }
  series.parts = {series.parts[chosen]};
  series.entries = std::make_shared<std::vector<Entry>>(std::move(entries));
}

void compare_static(const Series& series, const std::vector<MatchedField>& sources,
                    const Grid& grid) {
  std::optional<Sample> other;
  Series candidates;
  try {
    candidates = find_series(sources, *series.variable, 0);
    const auto usable = std::ranges::find_if(candidates.parts, [&](const Part& part) {
      return part.field->connections == 0 && !part.field->records->empty() &&
             !changes_with_time(part, grid);
    });
    if (usable != candidates.parts.end()) other = first_of(*usable, grid);
  } catch (const Error& error) {
    spdlog::debug("{}", error.what());  // They were not asked for, so they need not be readable.
  }
  if (other) require_alike(first_of(series.parts.front(), grid), *other, *series.variable);
}

Tensor read_statics(const Collection& statics) {
  auto fields = statics.read(std::array{Stamp{formats::kNoTime, formats::kNoTime}})[0];
  const auto& all = statics.series();
  for (int64_t i = 0; i < fields.size(0); ++i) {
    const auto gaps = fields[i].isnan().sum().item<int64_t>();
    if (gaps == 0) continue;
    const formats::Field& field = *all[i].parts.front().field;
    fail(
        "The static field '{}' in {} is missing at {} cells. Name a complete file with "
        "data.statics.",
        field.name, field.file, gaps);
  }
  const auto mask = std::ranges::find(all, "lsm", &Series::name);
  for (int64_t i = 0; mask != all.end() && i < fields.size(0); ++i) {
    if (all[i].name() == "lsm") continue;
    require_upright(*mask, all[i], statics.grid());
    if (all[i].name() == "z_sfc")
      require_low_water(fields[mask - all.begin()], fields[i], *all[i].parts.front().field);
  }
  return fields;
}

}  // namespace australis::data
