// ERA5 from the Climate Data Store, which cuts it to the box.
#include <fmt/chrono.h>

#include <map>
#include <ranges>
#include <set>

#include "australis/core/error.h"
#include "australis/core/variables.h"
#include "australis/formats/scan.h"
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
    if (!found.back().empty()) continue;
    fail<ConfigError>(
        "Cannot fetch '{}' from CDS without its name there. Give its entry in data.declare a "
        "source_name, such as volumetric_soil_water_layer_1.",
        name);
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
  Cds(Subset subset, const Services& services) : subset_(std::move(subset)), client_(services) {
    cds_names(subset_.layout.surface);  // Fails before anything is fetched.
  }

  bool holds(Time time) const override {
    return time >= kFirstTime && time + kDelay < std::chrono::system_clock::now();
  }

  int64_t state_bytes(Time /*time*/) const override {
    const int64_t more_hours = only_accumulations(subset_).layout.size() * (kInterval.count() - 1);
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
    // ERA5 gives the amount in the hour up to each time, which the reader sums.
    std::vector<Time> hours;
    for (const Time time : times) {
      for (Hours back{0}; back < subset_.accumulation; ++back) hours.push_back(time - back);
    }
    auto instants = without_accumulations(subset_).layout;
    auto sums = only_accumulations(subset_).layout.surface;
    const auto declared = [](const std::string& name) { return variable(name).declared; };
    std::erase_if(instants.surface, declared);
    std::erase_if(sums, declared);
    request(instants.surface, {}, times, scratch);
    request(instants.upper_air, instants.levels, times, scratch);
    request(sums, {}, hours, scratch);
    auto options = reading(files_in(scratch, ".nc"), subset_);
    // CDS answers with a short name that we cannot know, so each of these is asked for alone.
    for (const auto& name : subset_.layout.surface | std::views::filter(declared)) {
      request({name}, {}, variable(name).accumulates ? hours : times, scratch / name);
      const auto files = files_in(scratch / name, ".nc");
      for (const auto& field : formats::scan(files)) options.rename[field->name] = name;
      std::ranges::copy(files, std::back_inserter(options.files));
    }
    keep(*data::open_dataset(options), times);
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
