#pragma once

#include <hdf5.h>

#include <filesystem>
#include <mutex>
#include <nlohmann/json.hpp>
#include <string>

namespace australis::formats {

/// netCDF-C and HDF5 are not thread-safe: hold this over every call into either.
std::unique_lock<std::recursive_mutex> lock_netcdf();

/// An open NetCDF file. `label` names it in errors.
class NetcdfHandle {
 public:
  enum class Mode { read, create };

  NetcdfHandle(const std::filesystem::path& path, Mode mode, std::string label);
  ~NetcdfHandle();
  NetcdfHandle(const NetcdfHandle&) = delete;
  NetcdfHandle& operator=(const NetcdfHandle&) = delete;

  int id() const { return id_; }
  /// Throws for any status but success.
  void check(int status) const;
  void close();
  /// Text as strings, one number as a number, several as an array.
  nlohmann::json attributes(int variable) const;

 private:
  int id_ = -1;
  Mode mode_;
  std::string label_;
};

/// Owns an HDF5 identifier, which is negative if the call that made it failed.
class Hdf5Handle {
 public:
  explicit Hdf5Handle(hid_t id = -1) : id_(id) {}
  ~Hdf5Handle() { close(); }
  Hdf5Handle(Hdf5Handle&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Hdf5Handle& operator=(Hdf5Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }

  hid_t id() const { return id_; }
  /// Whether all that was pending could be written.
  bool close();

 private:
  hid_t id_;
};

}  // namespace australis::formats
