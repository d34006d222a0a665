#include "formats/netcdf/netcdf_library.h"

#include <netcdf.h>

#include <array>
#include <vector>

#include "australis/core/error.h"
#include "australis/formats/scan.h"

namespace australis::formats {

std::unique_lock<std::recursive_mutex> lock_netcdf() {
  static std::recursive_mutex mutex;
  std::unique_lock lock(mutex);
  // HDF5 prints its error stack unless told not to, thread by thread.
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  return lock;
}

NetcdfHandle::NetcdfHandle(const std::filesystem::path& path, Mode mode, std::string label)
    : mode_(mode), label_(std::move(label)) {
  const auto lock = lock_netcdf();
  // netCDF-C would take some relative names for URLs.
  const auto absolute = std::filesystem::absolute(path);
  check(mode == Mode::read ? nc_open(absolute.c_str(), NC_NOWRITE, &id_)
                           : nc_create(absolute.c_str(), NC_NETCDF4 | NC_CLOBBER, &id_));
}

NetcdfHandle::~NetcdfHandle() {
  const auto lock = lock_netcdf();
  if (id_ >= 0) nc_close(id_);
}

void NetcdfHandle::check(int status) const {
  if (status == NC_NOERR) return;
  if (mode_ == Mode::create) fail("Cannot write {}: {}.", label_, nc_strerror(status));
  // Positive codes are the operating system's.
  fail("Cannot read {}: {}.{}", label_, nc_strerror(status),
       status > 0 ? "" : " The file may be truncated or damaged: fetch it again.");
}

void NetcdfHandle::close() {
  const auto lock = lock_netcdf();
  check(nc_close(std::exchange(id_, -1)));
}

nlohmann::json NetcdfHandle::attributes(int variable) const {
  const auto lock = lock_netcdf();
  auto attributes = nlohmann::json::object();
  int count = 0;
  check(nc_inq_varnatts(id_, variable, &count));
  for (int i = 0; i < count; ++i) {
    std::array<char, NC_MAX_NAME + 1> buffer{};
    const char* name = buffer.data();
    nc_type type = NC_NAT;
    size_t length = 0;
    check(nc_inq_attname(id_, variable, i, buffer.data()));
    check(nc_inq_att(id_, variable, name, &type, &length));
    if (type == NC_CHAR) {
      std::string text(length, '\0');
      check(nc_get_att_text(id_, variable, name, text.data()));
      attributes[name] = text.substr(0, text.find('\0'));
    } else if (type == NC_STRING && length == 1) {
      char* text = nullptr;
      check(nc_get_att_string(id_, variable, name, &text));
      attributes[name] = text == nullptr ? "" : text;
      nc_free_string(1, &text);
    } else if (type < NC_STRING && length > 0) {
      std::vector<double> numbers(length);
      check(nc_get_att_double(id_, variable, name, numbers.data()));
      attributes[name] = length == 1 ? nlohmann::json(numbers.front()) : nlohmann::json(numbers);
    }
  }
  return attributes;
}

bool Hdf5Handle::close() {
  if (id_ < 0) return true;
  const auto lock = lock_netcdf();
  return H5Idec_ref(std::exchange(id_, -1)) >= 0;
}

Attributes read_attributes(const std::filesystem::path& path) {
  const auto all = NetcdfHandle(path, NetcdfHandle::Mode::read, path).attributes(NC_GLOBAL);
  Attributes texts;
  for (const auto& [name, value] : all.items()) {
    if (value.is_string()) texts[name] = value;
  }
  return texts;
}

}  // namespace australis::formats
