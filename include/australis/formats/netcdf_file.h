#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

#include "australis/core/grid.h"
#include "australis/core/layout.h"
#include "australis/formats/scan.h"

namespace australis::formats {

/// Every NetCDF file that Australis writes has this attribute.
inline constexpr const char* kFileVersionAttribute = "australis_file_version";

struct FileContents {
  Grid grid;
  Layout layout;
  std::vector<Time> times;
  std::optional<Time> start;  ///< Makes it a forecast. Analyses take the axis names of CDS.
  Hours accumulation;
  Attributes attributes;
  at::Tensor statics;   ///< (statics, rows, columns), if the layout has any.
  int64_t members = 1;  ///< Over 1, every variable has the first axis `number`.
};

/// Writes a file a few times at once. Nothing appears at its path before the end.
class FileWriter {
 public:
  virtual ~FileWriter() = default;

  /// A member's next (times, channels, rows, columns).
  virtual void append(const at::Tensor& states, int64_t member) = 0;
  /// Moves the file into place, or to `elsewhere` on the same file system.
  virtual void finish(const std::filesystem::path& elsewhere) = 0;
  void finish() { finish({}); }
};

/// Compressed CF NetCDF-4, with a checksum of the values that change with time.
std::unique_ptr<FileWriter> netcdf_writer(std::filesystem::path path, FileContents contents);

/// Whether a file from netcdf_writer still holds the values that it was given, in whichever NetCDF
/// format it has been copied to. Reads them all.
bool has_its_values(const std::filesystem::path& path);

}  // namespace australis::formats
