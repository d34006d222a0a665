#pragma once

#include <optional>

#include "australis/data/forecast_file.h"
#include "data/netcdf/netcdf_library.h"

namespace australis::data {

struct FileContents {
  Grid grid;
  Layout layout;
  std::vector<Time> times;
  std::optional<Time> start;  ///< Makes it a forecast. Analyses take the axis names of CDS.
  Hours accumulation;
  Attributes attributes;
  at::Tensor statics;  ///< (statics, rows, columns), if the layout has any.
};

/// netCDF-C lays the file out. The values then go straight into HDF5 chunks, so that they are
/// compressed in parallel and outside the libraries' lock.
class NetcdfWriter {
 public:
  NetcdfWriter(std::filesystem::path path, FileContents contents);

  /// (times, channels, rows, columns)
  void append(const at::Tensor& states);
  void finish() { finish_as(path_); }
  void finish_as(const std::filesystem::path& path);

 private:
  /// The file while it is incomplete.
  struct Draft {
    std::filesystem::path path;
    ~Draft();
  };

  void lay_out() const;
  int64_t levels_per_chunk() const;
  [[noreturn]] void fail_to_write() const;

  std::filesystem::path path_;
  FileContents contents_;
  int64_t written_ = 0;
  Draft draft_;
  Hdf5Handle file_;
  std::vector<Hdf5Handle> variables_;  // Surface, then upper-air.
};

}  // namespace australis::data
