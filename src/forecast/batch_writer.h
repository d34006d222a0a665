#pragma once

#include <future>

#include "australis/data/forecast_file.h"

namespace australis::forecast {

/// Writes the forecasts of a batch of starts in the background, as their steps arrive.
class BatchWriter {
 public:
  struct File {
    std::filesystem::path path;
    data::ForecastHeader header;
  };

  /// Begins a batch. The one before must have had all its steps.
  void open(std::vector<File> files);
  /// Has one of the batch's files end up at another path. Call it before the last step.
  void divert(size_t start, std::filesystem::path path) { diverted_[start] = std::move(path); }
  /// The next step: physical (starts, channels, rows, columns).
  void append(const at::Tensor& states);
  /// Returns once every finished forecast is in place, or throws what a writer threw.
  void wait();

 private:
  struct Lane {
    File file;
    std::optional<data::ForecastWriter> writer;
  };

  std::shared_ptr<std::vector<Lane>> lanes_;
  std::map<size_t, std::filesystem::path> diverted_;
  std::vector<at::Tensor> held_;
  int64_t steps_left_ = 0;
  std::vector<std::future<void>> writing_;
};

}  // namespace australis::forecast
