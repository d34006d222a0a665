#pragma once

#include <ATen/core/Tensor.h>

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "australis/core/grid.h"
#include "australis/core/layout.h"
#include "australis/core/time.h"

namespace australis::data {

/// A file's global attributes.
using Attributes = std::map<std::string, std::string>;

struct ForecastHeader {
  Grid grid;
  Layout layout;  ///< Its static fields are not written.
  Time start;
  std::vector<Time> times;  ///< The valid time of each step.
  Attributes attributes;
  Hours accumulation{6};  ///< What `tp` is summed over, if the layout has it.
};

/// Writes one forecast as compressed CF NetCDF-4, a few steps at a time. Nothing appears at the
/// path until finish(). Different writers may run on different threads at once.
class ForecastWriter {
 public:
  ForecastWriter(const std::filesystem::path& path, const ForecastHeader& header);
  ~ForecastWriter();
  ForecastWriter(ForecastWriter&&) noexcept;
  ForecastWriter& operator=(ForecastWriter&&) noexcept;

  /// The next steps, as physical values (steps, channels, rows, columns).
  void append(const at::Tensor& states);
  /// Moves the file into place, once every step has been appended.
  void finish();
  /// Likewise, but to another path on the same file system.
  void finish_as(const std::filesystem::path& path);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Writes all the steps at once.
void write_forecast(const std::filesystem::path& path, const ForecastHeader& header,
                    const at::Tensor& states);

/// The global attributes of a NetCDF file that hold text.
Attributes read_attributes(const std::filesystem::path& path);

/// The same for the first `most` of the NetCDF-4 files that paths and patterns name.
std::vector<Attributes> read_attributes(const std::vector<std::string>& patterns, size_t most);

}  // namespace australis::data
