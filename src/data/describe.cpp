#include "australis/data/describe.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "australis/core/error.h"
#include "australis/formats/scan.h"
#include "data/collection.h"
#include "data/planes.h"

namespace australis::data {
namespace {

using Json = nlohmann::ordered_json;

struct Summary {
  float low = INFINITY;
  float high = -INFINITY;
  int64_t missing = 0;
  std::optional<std::string> impossible;
};

void summarise(const Collection& levels, std::span<const Stamp> stamps, Summary& summary) {
  const size_t cells = levels.grid().rows() * levels.grid().columns();
  const size_t batch = std::max<size_t>((1 << 24) / (cells * levels.series().size()), 1);
  for (size_t first = 0; first < stamps.size(); first += batch) {
    const auto some = stamps.subspan(first, std::min(batch, stamps.size() - first));
    const auto states = levels.read(some);
    float* next = states.data_ptr<float>();
    for (const auto& stamp : some) {
      for (const auto& series : levels.series()) {
        const std::span values(std::exchange(next, next + cells), cells);
        const auto plane = at::from_blob(values.data(), std::ssize(values), at::kFloat);
        const bool sound = is_sound(values, series);
        const auto present = sound ? plane : plane.masked_select(~plane.isnan());
        summary.missing += plane.numel() - present.numel();
        if (present.numel() == 0) continue;
        const auto [low, high] = at::aminmax(present);
        summary.low = std::min(summary.low, low.item<float>());
        summary.high = std::max(summary.high, high.item<float>());
        if (sound || summary.impossible) continue;
        const Part& part = series.parts[series.terms(stamp).front().copies.front().part];
        const Stamp shown{stamp.start == stamp.valid ? formats::kNoTime : stamp.start, stamp.valid};
        summary.impossible = find_impossible({values, &part}, series, shown, levels.grid());
      }
    }
  }
}

Json number(double value) {
  return value == std::round(value) ? Json(std::llround(value)) : Json(value);
}

Json texts(const std::set<Time>& times) {
  auto all = Json::array();
  for (const Time time : times) all.push_back(australis::to_string(time));
  return all;
}

class Description {
 public:
  explicit Description(const DataOptions& options)
      : options_(options), inventory_(identify(formats::scan(options.files), options.rename)) {
    const auto all = inventory_.sources;
    std::erase_if(inventory_.sources,
                  [&](const MatchedField& source) { return !is_usable(source); });
    // If no variable can be read, there is nothing to describe but the reason.
    if (inventory_.sources.empty() && !all.empty()) require_usable(all.front());
    for (const auto& variable : catalogue().all()) add(variable);
    for (const auto& field : inventory_.unknown) {
      ignored_.insert(field->name);
      if (inventory_.sources.empty() && field->refusal.empty()) note(*field, false);
    }
    if (!grid_ && !inventory_.unknown.empty()) require_readable(*inventory_.unknown.front());
    if (!grid_)
      fail("{} holds no fields on a latitude and longitude grid.", fmt::join(options.files, ", "));
  }

  Json json() const {
    const auto box = grid_->box();
    Json all{{"times", texts(times_.empty() ? static_times_ : times_)},
             {"grid",
              {{"rows", grid_->rows()},
               {"columns", grid_->columns()},
               {"north", box.north},
               {"south", box.south},
               {"west", box.west},
               {"east", box.east}}},
             {"variables", variables_},
             {"ignored", ignored_},
             {"problems", problems_}};
    if (!starts_.empty()) all["starts"] = texts(starts_);
    if (sampled_) all["sampled"] = true;
    return all;
  }

 private:
  bool is_usable(const MatchedField& source) {
    try {
      require_usable(source);
      return true;
    } catch (const Error& error) {
      problems_.insert(error.what());
      return false;
    }
  }

  Grid grid_of(const formats::Field& field) const {
    return fit_region(ordered_grid(*field.axes, field.file), options_.region, 1, 0).grid;
  }

  void note(const formats::Field& field, bool fixed) {
    if (noted_.insert(field.axes.get()).second) {
      const Grid grid = grid_of(field);
      if (!grid_) std::tie(grid_, grid_file_) = std::pair(grid, field.file);
      if (!locate(*grid_, *field.axes).complete() || (!fixed && grid.whole() != grid_->whole())) {
        problems_.insert(fmt::format("The grids disagree: {} has {}, but {} has {}.", grid_file_,
                                     to_string(*grid_), field.file, to_string(grid)));
      }
    }
    if (!noted_.insert(field.records.get()).second) return;
    for (const auto& record : *field.records) {
      if (record.valid == formats::kNoTime) continue;
      (fixed ? static_times_ : times_).insert(record.valid);
      if (record.start != record.valid) starts_.insert(record.start);
    }
  }

  void add(const Variable& variable) {
    std::set<double> levels;
    std::map<const formats::Axes*, std::vector<MatchedField>> by_grid;
    for (const auto& source : inventory_.sources) {
      if (source.variable != &variable) continue;
      const formats::Field& field = *source.field;
      note(field, variable.kind == VariableKind::fixed);
      by_grid[field.axes.get()].push_back(source);
      if (variable.kind != VariableKind::upper_air) continue;
      levels.insert(source.levels.begin(), source.levels.end());
      levels.erase(0);
      if (source.levels.empty() && !field.height)
        problems_.insert(fmt::format("'{}' in {} has no pressure level.", field.name, field.file));
    }
    if (by_grid.empty()) return;

    Summary summary;
    std::set<Stamp> stamps;
    for (const auto& [axes, sources] : by_grid) {
      try {
        measure(sources, variable.kind == VariableKind::upper_air ? levels : std::set{0.0}, stamps,
                summary);
      } catch (const Error& error) {
        problems_.insert(error.what());
      }
    }
    if (summary.impossible) problems_.insert(*summary.impossible);
    auto listed = Json::array();
    for (const double level : levels) listed.push_back(number(level));
    variables_[std::string(variable.name)] = {
        {"levels", listed},
        {"units", variable.units},
        {"times", stamps.size()},
        {"min", summary.low <= summary.high ? Json(summary.low) : Json()},
        {"max", summary.low <= summary.high ? Json(summary.high) : Json()},
        {"missing", summary.missing}};
  }

  // Precipitation is described as stored, not summed.
  void measure(const std::vector<MatchedField>& sources, const std::set<double>& levels,
               std::set<Stamp>& seen, Summary& summary) {
    const formats::Field& first = *sources.front().field;
    SeriesIndexer indexer(Lookup::as_stored, options_.member, Hours(0), {});
    std::map<const void*, std::vector<Series>> by_times;
    for (const double level : levels) {
      auto series = find_series(sources, *sources.front().variable, level);
      if (series.parts.empty()) continue;
      indexer.index(series, grid_of(first));
      by_times[series.entries.get()].push_back(std::move(series));
    }
    for (auto& [entries, series] : by_times) {
      const Collection collection(std::move(series), grid_of(first), false);
      auto stamps = collection.stamps();
      seen.insert(stamps.begin(), stamps.end());
      if (first.connections > 0 && stamps.size() > 1) {  // A remote store may hold terabytes.
        stamps.resize(1);
        sampled_ = true;
      }
      summarise(collection, stamps, summary);
    }
  }

  const DataOptions& options_;
  Inventory inventory_;
  std::optional<Grid> grid_;
  std::string grid_file_;
  std::set<const void*> noted_;
  std::set<Time> times_;
  std::set<Time> static_times_;
  std::set<Time> starts_;
  Json variables_ = Json::object();
  std::set<std::string> ignored_;
  std::set<std::string> problems_;
  bool sampled_ = false;
};

}  // namespace

nlohmann::ordered_json describe(const DataOptions& options) { return Description(options).json(); }

}  // namespace australis::data
