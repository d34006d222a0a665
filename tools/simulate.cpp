// Writes the simulated atmosphere as a folder of compressed NetCDF files, one for each month.
#include <fmt/format.h>

#include <future>
#include <map>

#include "australis/data/dataset_file.h"
#include "australis/io/files.h"
#include "australis/simulate/atmosphere.h"
#include "json_program.h"

namespace {

using namespace australis;

void write_weather(const nlohmann::json& request) {
  const Box box{request.at("north"), request.at("south"), request.at("west"), request.at("east")};
  const std::vector<std::string> ends = request.at("period");
  const auto dataset =
      simulate::atmosphere({.grid = Grid::regular(box, request.at("spacing")),
                            .layout = {.levels = request.at("levels")},
                            .period = parse_period(ends.at(0), ends.at(1)),
                            .interval = Hours(request.at("interval_hours").get<int>())});

  std::map<std::string, std::vector<Time>> months;
  for (const auto time : dataset->times()) months[to_string(time).substr(0, 7)].push_back(time);

  io::write_atomically(request.at("folder").get<std::string>(), [&](const auto& folder) {
    std::filesystem::create_directories(folder);
    std::vector<std::future<void>> writers;
    writers.reserve(months.size());
    for (const auto& month : months) {
      writers.push_back(std::async(std::launch::async, [&] {
        data::write_dataset(folder / (month.first + ".nc"), *dataset, month.second);
      }));
    }
    for (auto& writer : writers) writer.get();
  });
}

}  // namespace

int main(int count, char** arguments) {
  return tools::run_json_program(count, arguments, write_weather);
}
