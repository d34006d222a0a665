// ERA5 from the Climate Data Store, which cuts it to the box.
#include <fmt/chrono.h>

#include <map>
#include <set>

#include "australis/core/error.h"
#include "australis/core/variables.h"
#include "download/archive.h"
#include "download/cds_client.h"
#include "download/states.h"

namespace australis::download {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using nlohmann::json;

constexpr auto kSingleLevels = "reanalysis-era5-single-levels";
constexpr auto kPressureLevels = "reanalysis-era5-pressure-levels";
constexpr Time kFirstTime = std::chrono::sys_days(1940y / 1 / 2);
constexpr std::chrono::days kDelay{6};  // ERA5 runs about 5 days behind.

std::vector<std::string> cds_names(const std::vector<std::string>& variables) {
  std::vector<std::string> found;
  for (const auto& name : variables) {
    found.push_back(variable(name).cds_name);
    if (found.back().empty()) fail<ConfigError>("Cannot fetch '{}' from CDS.", name);
  }
  return found;
}

// A request stands for each of its hours on each of its days, so days with like hours share one.
std::vector<json> calendars(std::span<const Time> times) {
  std::map<Time, std::set<std::string>> hours;
  for (const Time time : times) {
    hours[std::chrono::floor<std::chrono::days>(time)].insert(fmt::format("{:%H}:00", time));
  }
  std::map<json, json> days;
  for (const auto& [day, its_hours] : hours) {
    const json shared{{"year", {fmt::format("{:%Y}", day)}},
                      {"month", {fmt::format("{:%m}", day)}},
                      {"time", its_hours}};
    days[shared].push_back(fmt::format("{:%d}", day));
  }
  std::vector<json> requests;
  for (const auto& [shared, its_days] : days) requests.emplace_back(shared)["day"] = its_days;
  return requests;
}

class Cds final : public Archive {
 public:
  Cds(Subset subset, const Services& services) : subset_(std::move(subset)), client_(services) {}

  bool holds(Time time) const override {
    return time >= kFirstTime && time + kDelay < std::chrono::system_clock::now();
  }

  int64_t state_bytes(Time /*time*/) const override {
    const int64_t more_hours = has_precipitation(subset_) ? kInterval.count() - 1 : 0;
    const auto& grid = subset_.grid;
    return (subset_.layout.size() + more_hours) * grid.rows() * grid.columns() * sizeof(float);
  }

  // The store rejects a user's requests once more than a few are waiting.
  int months_at_once() const override { return 3; }

  std::shared_ptr<data::Dataset> statics(const fs::path& scratch) const override {
    const Time any_time = std::chrono::sys_days(2020y / 1 / 1);
    request(Layout().statics, {}, {&any_time, 1}, scratch);
    return data::open_dataset(reading_statics(files_in(scratch, ".nc"), subset_));
  }

  void fetch(std::span<const Time> times, const fs::path& scratch,
             const Keep& keep) const override {
    const auto layout = without_precipitation(subset_).layout;
    request(layout.surface, {}, times, scratch);
    request(layout.upper_air, layout.levels, times, scratch);
    if (has_precipitation(subset_)) {
      // ERA5 gives the fall in the hour up to each time, which the reader sums.
      std::vector<Time> hours;
      for (const Time time : times) {
        for (Hours back{0}; back < subset_.accumulation; ++back) hours.push_back(time - back);
      }
      request(only_precipitation(subset_).layout.surface, {}, hours, scratch);
    }
    keep(*data::open_dataset(reading(files_in(scratch, ".nc"), subset_)), times);
  }

 private:
  void request(const std::vector<std::string>& variables, const std::vector<int>& levels,
               std::span<const Time> times, const fs::path& folder) const {
    if (variables.empty()) return;
    const auto box = subset_.grid.box();
    const double turn = box.west >= 180 ? 360 : 0;
    for (auto inputs : calendars(times)) {
      inputs.update({{"product_type", {"reanalysis"}},
                     {"variable", cds_names(variables)},
                     {"area", {box.north, box.west - turn, box.south, box.east - turn}},
                     {"data_format", "netcdf"},
                     {"download_format", "unarchived"}});
      for (const int level : levels) inputs["pressure_level"].push_back(std::to_string(level));
      client_.retrieve(levels.empty() ? kSingleLevels : kPressureLevels, inputs, folder);
    }
  }

  Subset subset_;
  CdsClient client_;
};

}  // namespace

std::shared_ptr<Archive> open_cds(const Subset& subset, const Services& services) {
  return std::make_shared<Cds>(subset, services);
}

}  // namespace australis::download
