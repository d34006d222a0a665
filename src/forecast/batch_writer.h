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
  /// The next step of some members, from `first_member` on: physical (starts, members, channels,
  /// rows, columns).
  void append(const at::Tensor& states, int64_t first_member);
  /// Returns once every finished forecast is in place, or throws what a writer threw.
  void wait();

 private:
  struct Lane {
    File file;
    std::optional<data::ForecastWriter> writer;
  };

  std::shared_ptr<std::vector<Lane>> lanes_;
  std::map<size_t, std::filesystem::path> diverted_;
  std::vector<std::pair<at::Tensor, int64_t>> held_;
  int64_t steps_left_ = 0;  ///< Of all the members of one start.
  std::vector<std::future<void>> writing_;
};

}  // namespace australis::forecast
