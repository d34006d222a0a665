#pragma once

#include <ATen/ATen.h>

#include <fstream>

#include "australis/data/dataset_file.h"
#include "australis/io/files.h"
#include "australis/jobs/experiment.h"
#include "australis/simulate/atmosphere.h"
#include "support/support.h"

namespace australis::jobs {

namespace fs = std::filesystem;
using ::testing::AllOf;
using testing::FailsWith;
using ::testing::HasSubstr;
using ::testing::Not;

/// Four days of simulated weather with rain and a configuration, in a folder with an awkward name.
class ExperimentFolder : public ::testing::Test {
 protected:
  using enum Experiment::Earlier;

  ExperimentFolder() {
    write_weather("weather.nc");
    io::write_text(home_ / "run.yaml", R"(
output_dir: out
precision: fp32
model: {preset: tiny, checkpoint: random}
data: {files: weather*.nc, levels: [500, 850], variables: [2t, msl, tp, z, t]}
train:
  period: [2021-01-01, 2021-01-02]
  validation: 2021-01-03
  rollout_steps: 1
  batch_size: 2
  max_steps: 2
  learning_rate: 0.01
forecast: {period: [2021-01-04T00, 2021-01-04T06], steps: 2, check: false}
score: {baselines: persistence}
)");
  }

  /// `change` may alter the contents before they are written.
  void write_weather(const std::string& name,
                     const std::function<void(data::Contents&)>& change = {}) const {
    const auto weather = simulate::atmosphere(
        {.grid = Grid::regular({0, -3.75, 28, 31.75}, 0.25),
         .layout = {{"2t", "msl", "tp"}, {"z", "t"}, Layout().statics, {500, 850}},
         .period = parse_period("2021-01-01", "2021-01-04")});
    data::Contents contents{weather->grid(), weather->layout(), weather->times(),
                            weather->read(weather->times()), weather->statics()};
    contents.values.select(1, 2).add_(1e-3);
    if (change) change(contents);
    data::write_dataset(home_ / name, *data::in_memory(contents), contents.times);
  }

  /// Paths in the overrides start from the configuration's folder.
  Experiment experiment(const std::vector<std::string>& overrides = {}) const {
    return Experiment(home_ / "run.yaml", overrides);
  }

  static void zero_second_half(const fs::path& file) {
    const auto size = fs::file_size(file);
    fs::resize_file(file, size / 2);
    fs::resize_file(file, size);
  }

  /// Whether some file under the folder holds exactly these bytes.
  bool is_kept(const std::string& bytes) const {
    return std::ranges::any_of(fs::recursive_directory_iterator(home_), [&](const auto& entry) {
      return entry.is_regular_file() && io::read_text(entry.path()) == bytes;
    });
  }

  void SetUp() override { fs::current_path(home_); }
  void TearDown() override { fs::current_path(earlier_folder_); }

  testing::TemporaryFolder folder_;
  fs::path earlier_folder_ = fs::current_path();
  fs::path home_ = folder_ / "a{b,c} d";
  fs::path out_ = home_ / "out";
  fs::path first_forecast_ = out_ / "forecasts/2021-01-04T00.nc";
};

}  // namespace australis::jobs
