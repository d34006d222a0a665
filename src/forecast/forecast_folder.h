#pragma once

#include "australis/forecast/forecast.h"
#include "forecast/batch_writer.h"

namespace australis::forecast {

/// Describes each start's file, and sees that no earlier file is lost to it or taken for it.
class ForecastFolder {
 public:
  ForecastFolder(Forecaster& forecaster, const ForecastOptions& options);

  /// Those of the forecaster's grid that the files hold: all but the ring.
  const Window& cells() const { return cells_; }
  std::filesystem::path path_of(Time start) const;
  /// A folder beside the options' own, whose name has this before it.
  std::filesystem::path beside(const std::string& prefix) const;
  BatchWriter::File file_of(Time start) const;

  /// Whether that very forecast is there already, and whole. Anything else at its path is moved to
  /// the `earlier-` folder.
  bool keep_or_move_aside(const BatchWriter::File& file);
  /// Its path in the `diverged-` folder, which is likewise cleared of any other forecast.
  std::filesystem::path place_for_diverged(BatchWriter::File file);
  void report_moves() const;

 private:
  Forecaster& forecaster_;
  const ForecastOptions& options_;
  Window cells_;
  Provenance provenance_;  ///< Without a start.
  formats::Attributes attributes_;
  std::map<std::filesystem::path, int64_t> moved_;
};

}  // namespace australis::forecast
