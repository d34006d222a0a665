// Opens data and reads all of it, a block of times at once, for tools/benchmark_reading.py.
#include <ATen/ATen.h>
#include <fmt/format.h>

#include <chrono>
#include <fstream>

#include "australis/data/dataset.h"
#include "australis/data/forecast_file.h"
#include "australis/simulate/atmosphere.h"
#include "json_program.h"

namespace {

using namespace australis;
using Clock = std::chrono::steady_clock;

constexpr Box kBox{-22, -37.75, 15.25, 35};

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// getrusage would count the parent's memory too, up to the exec.
double peak_mebibytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes / 1024;
}

nlohmann::json time_reading(const nlohmann::json& request) {
  const size_t block = request.at("block");
  const auto start = Clock::now();
  const auto dataset =
      data::open_dataset({.files = request.at("files"), .region = kBox, .layout = {.statics = {}}});
  const double opening = seconds_since(start);
  const std::span times(dataset->times());
  double check = 0;
  for (size_t first = 0; first < times.size(); first += block) {
    const auto states = dataset->read(times.subspan(first, std::min(block, times.size() - first)));
    for (const auto& state : states.unbind()) check += state[0].sum(at::kDouble).item<double>();
  }
  return {{"seconds", seconds_since(start)},
          {"opening", opening},
          {"times", times.size()},
          {"sum_of_2t", check},
          {"peak_mib", peak_mebibytes()}};
}

nlohmann::json time_writing(const std::filesystem::path& folder) {
  constexpr int kFiles = 20;
  const auto weather = simulate::atmosphere(
      {Grid::regular(kBox, 0.25), {}, parse_period("2022-01-01", "2022-01-02")});
  const auto& times = weather->times();
  const auto states = weather->read(times);
  const auto start = Clock::now();
  for (int i = 0; i < kFiles; ++i) {
    data::write_forecast(folder / fmt::format("{}.nc", i),
                         {weather->grid(), weather->layout(), times.front() - Hours(6), times},
                         states);
  }
  return {{"seconds_per_step", seconds_since(start) / kFiles / std::ssize(times)}};
}

void run(const nlohmann::json& request) {
  const auto result = request.contains("write_to")
                          ? time_writing(request["write_to"].get<std::string>())
                          : time_reading(request);
  fmt::print("{}\n", result.dump());
}

}  // namespace

int main(int count, char** arguments) { return tools::run_json_program(count, arguments, run); }
