// A month is fetched in pieces, which wait in a hidden folder until they join the month's file.
#include <fmt/chrono.h>
#include <spdlog/spdlog.h>

#include <map>
#include <regex>
#include <set>

#include "australis/core/error.h"
#include "australis/core/progress.h"
#include "australis/core/threads.h"
#include "australis/data/dataset_file.h"
#include "download/archive.h"
#include "download/recipe.h"
#include "download/states.h"

namespace australis::download {
namespace {

namespace fs = std::filesystem;

constexpr auto kStaticsFile = "static.nc";

std::string credit(Provider source) {
  if (source == Provider::weatherbench2_hres) return "ECMWF HRES T0, from WeatherBench 2";
  return fmt::format("ERA5 (Copernicus Climate Change Service information, CC BY 4.0), from {}",
                     source == Provider::cds ? "the Climate Data Store" : "WeatherBench 2");
}

// A folder that was fetched for more cells or fields goes on with those, so that its files agree.
Recipe folder_recipe(const fs::path& folder, Recipe recipe) {
  const std::regex ours(R"((static|\d{4}-\d\d(-part\d+)?)\.nc)");
  for (const fs::path file : files_in(folder, ".nc")) {
    if (std::regex_match(file.filename().string(), ours)) {
      recipe = require_covering(file, recipe);
    }
  }
  return recipe;
}

// Whether the user has put a variable into a file of ours, which writing it again would drop.
bool has_other_variables(const fs::path& file, const Layout& layout) {
  return formats::scan({file.string()}).size() > layout.surface.size() + layout.upper_air.size();
}

struct Month {
  fs::path file;  // The one to write: the month's own, unless the user has added to that.
  std::vector<std::string> kept;  // Those that the user has added to, which stay as they are.
  fs::path pieces;
  std::vector<Time> missing;

  // Null while nothing has been fetched.
  std::shared_ptr<data::Dataset> open(const Subset& subset, std::vector<std::string> files) const {
    std::ranges::copy(files_in(pieces, ".nc"), std::back_inserter(files));
    if (fs::exists(file)) files.push_back(file);
    return files.empty() ? nullptr : data::open_dataset(reading(files, subset));
  }
};

class Download {
 public:
  explicit Download(const AnalysisOptions& options)
      : folder_(options.folder),
        recipe_(folder_recipe(folder_, {credit(options.source), options.subset})),
        staging_(folder_ / fmt::format(".fetching-{}", recipe_.key())) {
    find_missing(options.periods);
    if (missing_ == 0 && fs::exists(folder_ / kStaticsFile)) return;
    archive_ = options.source == Provider::cds
                   ? open_cds(recipe_.subset, options.services)
                   : open_weatherbench(options.source, recipe_.subset, options.services);
    drop_unavailable();
  }

  std::string describe() const {
    const auto& [grid, layout, accumulation] = recipe_.subset;
    return fmt::format(
        "{}: {} of {} times to fetch, each with {} fields on {}, into {} (at most {})",
        recipe_.source, missing_, wanted_, layout.size(), to_string(grid), folder_.string(),
        describe_bytes(wanted_ * layout.size() * grid.rows() * grid.columns() * 4));
  }

  int64_t bytes() const {
    for (const auto& month : months_) {
      if (!month.missing.empty()) return missing_ * archive_->state_bytes(month.missing.front());
    }
    return 0;
  }

  void run() const {
    if (!fs::exists(folder_ / kStaticsFile)) {
      data::write_dataset(folder_ / kStaticsFile, *archive_->statics(staging_ / "static"), {},
                          recipe_.attributes());
      fs::remove_all(staging_ / "static");
    }
    Progress progress("Fetching", wanted_, "times", wanted_ - missing_);
    in_parallel(std::ssize(months_), archive_ ? archive_->months_at_once() : 1,
                [&](int64_t index) { complete(months_[index], progress); });
    std::error_code still_in_use;
    fs::remove(staging_, still_in_use);
  }

 private:
  void find_missing(std::span<const Period> periods) {
    using Analyses = std::chrono::duration<int64_t, std::ratio<kInterval.count() * 3600>>;
    std::map<std::string, std::set<Time>> wanted;
    for (const auto& [first, last] : periods) {
      for (Time time = std::chrono::ceil<Analyses>(first); time <= last; time += kInterval) {
        wanted[fmt::format("{:%Y-%m}", time)].insert(time);
      }
    }
    for (auto& [name, times] : wanted) {
      Month month{.file = folder_ / (name + ".nc"), .pieces = staging_ / name};
      while (fs::exists(month.file) && has_other_variables(month.file, recipe_.subset.layout)) {
        month.kept.push_back(month.file);
        month.file = folder_ / fmt::format("{}-part{}.nc", name, month.kept.size() + 1);
      }
      wanted_ += std::ssize(times);
      if (const auto held = month.open(recipe_.subset, month.kept)) {
        for (const Time time : held->times()) times.erase(time);
      }
      month.missing.assign(times.begin(), times.end());
      missing_ += std::ssize(times);
      months_.push_back(std::move(month));
    }
  }

  void drop_unavailable() {
    std::vector<Time> absent;
    for (auto& month : months_) {
      std::erase_if(month.missing, [&](Time time) {
        if (archive_->holds(time)) return false;
        absent.push_back(time);
        return true;
      });
    }
    if (absent.empty()) return;
    const auto news =
        fmt::format("{} lacks {} of the {} times, between {} and {}.", recipe_.source,
                    absent.size(), wanted_, to_string(absent.front()), to_string(absent.back()));
    missing_ -= std::ssize(absent);
    wanted_ -= std::ssize(absent);
    if (wanted_ == 0) fail("{} Change the periods or data.source.", news);
    spdlog::warn(news);
  }

  void complete(const Month& month, Progress& progress) const {
    const auto keep = [&](const data::Dataset& states, std::span<const Time> times) {
      data::write_dataset(month.pieces / fmt::format("{:%dT%H}.nc", times.front()), states, times);
      progress.advance(std::ssize(times));
    };
    if (!month.missing.empty()) archive_->fetch(month.missing, month.pieces / "scratch", keep);
    if (!files_in(month.pieces, ".nc").empty()) {
      const auto whole = month.open(recipe_.subset, {});
      data::write_dataset(month.file, *whole, whole->times(), recipe_.attributes());
    }
    fs::remove_all(month.pieces);
  }

  fs::path folder_;
  Recipe recipe_;
  fs::path staging_;
  std::vector<Month> months_;
  int64_t wanted_ = 0;
  int64_t missing_ = 0;
  std::shared_ptr<Archive> archive_;  // Null where the folder lacks nothing.
};

}  // namespace

Plan plan_analyses(const AnalysisOptions& options) {
  const auto download = std::make_shared<Download>(options);
  return {download->describe(), download->bytes(), [download] { download->run(); }};
}

}  // namespace australis::download
