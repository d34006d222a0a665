#include "formats/netcdf/netcdf_classic.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "australis/core/error.h"

namespace australis::formats {
namespace {

// Walks the header, as laid out in the NetCDF Users' Guide, "File Format Specifications". Sizes
// are doubles, which are exact for any real file and cannot overflow for a damaged one.
class Header {
 public:
  explicit Header(const io::LocalFile& file)
      : file_(file), reader_(file), version_(take(4) & 0xff) {}

  double end_of_data() {
    const uint64_t records = count();
    std::vector<double> dimensions;
    for (uint64_t left = list(); left > 0; --left) {
      skip(count());
      dimensions.push_back(count());
    }
    skip_attributes();

    double end = 0;
    double first_record_end = 0;
    std::vector<double> record_parts;
    for (uint64_t left = list(); left > 0; --left) {
      skip(count());
      double size = 1;
      bool in_records = false;
      for (uint64_t axes = count(); axes > 0; --axes) {
        const uint64_t id = count();
        if (id >= dimensions.size()) fail_as_damaged();
        in_records |= dimensions[id] == 0;
        size *= std::max(dimensions[id], 1.0);
      }
      skip_attributes();
      size *= type_width();
      count();
      double& extent = in_records ? first_record_end : end;
      extent = std::max(extent, take(version_ == 1 ? 4 : 8) + size);
      if (in_records) record_parts.push_back(size);
    }
    if (records == 0 || records == 0xffffffff) return end;  // The latter means "count them".
    double record = 0;
    for (const double size : record_parts) record += record_parts.size() == 1 ? size : padded(size);
    return std::max(end, first_record_end + (records - 1) * record);
  }

 private:
  static double padded(double size) { return 4 * std::ceil(size / 4); }

  uint64_t take(int64_t size) {
    position_ += size;
    return io::big_endian(reader_.read(position_ - size, size).view());
  }
  uint64_t count() { return take(version_ == 5 ? 8 : 4); }
  uint64_t list() {
    take(4);
    return count();
  }
  void skip(double size) { position_ += std::min<double>(padded(size), file_.size()); }

  double type_width() {
    constexpr std::array kWidths{1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8};
    const uint64_t type = take(4);
    if (type < 1 || type > kWidths.size()) fail_as_damaged();
    return kWidths[type - 1];
  }

  void skip_attributes() {
    for (uint64_t left = list(); left > 0; --left) {
      skip(count());
      const double width = type_width();
      skip(width * count());
    }
  }

  [[noreturn]] void fail_as_damaged() const {
    fail("The header of {} is damaged. Fetch it again.", file_.label());
  }

  const io::LocalFile& file_;
  io::LocalFile::Reader reader_;
  int64_t position_ = 0;
  uint64_t version_;
};

}  // namespace

void require_whole_classic_file(const io::LocalFile& file) {
  const double needed = Header(file).end_of_data();
  if (needed > file.size()) {
    fail("{} is truncated: it has {} of its {:.0f} bytes. Fetch it again.", file.label(),
         file.size(), needed);
  }
}

}  // namespace australis::formats
