#pragma once

#include <map>

#include "australis/io/local_file.h"
#include "formats/array.h"

namespace australis::formats {

/// Where a NetCDF-4 variable's chunks lie, so that any thread can read and inflate them without
/// the libraries and their lock. It is empty for layouts and filters that are left to them.
class Hdf5Chunks {
 public:
  Hdf5Chunks(const io::LocalFile& file, const Array& array);

  /// The decoded chunk at `origin`, or nothing if the libraries must read it.
  std::optional<io::Bytes> read(const Index& origin) const;

 private:
  struct Place {
    int64_t offset;
    int64_t size;
  };

  const io::LocalFile& file_;
  const Array& array_;
  bool shuffled_ = false;
  bool deflated_ = false;
  std::map<Index, Place> places_;
};

}  // namespace australis::formats
