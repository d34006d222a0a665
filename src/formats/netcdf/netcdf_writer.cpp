#include <ATen/ATen.h>
#include <fmt/ranges.h>
#include <netcdf.h>

#include <atomic>
#include <cmath>
#include <numeric>

#include "australis/core/error.h"
#include "australis/core/threads.h"
#include "australis/core/variables.h"
#include "australis/formats/netcdf_file.h"
#include "australis/io/deflate.h"
#include "australis/io/files.h"
#include "formats/netcdf/checksum.h"
#include "formats/netcdf/netcdf_library.h"

namespace australis::formats {
namespace {

namespace fs = std::filesystem;

constexpr auto kTimeUnits = "hours since 1970-01-01 00:00:00";

double hours_since_epoch(Time time) { return time.time_since_epoch().count() / 3600.0; }

void put_text(const NetcdfHandle& file, int variable, const Attributes& attributes) {
  for (const auto& [name, text] : attributes) {
    file.check(nc_put_att_text(file.id(), variable, name.c_str(), text.size(), text.data()));
  }
}

Attributes time_attributes(const std::string& standard_name) {
  return {
      {"standard_name", standard_name}, {"units", kTimeUnits}, {"calendar", "proleptic_gregorian"}};
}

int define_field(const NetcdfHandle& file, const Variable& variable, const std::vector<int>& axes,
                 const std::vector<size_t>& chunk) {
  int id = 0;
  file.check(nc_def_var(file.id(), std::string(variable.file_name).c_str(), NC_FLOAT,
                        std::ssize(axes), axes.data(), &id));
  file.check(nc_def_var_chunking(file.id(), id, NC_CHUNKED, chunk.data()));
  file.check(nc_def_var_deflate(file.id(), id, 1, 1, 1));
  const float missing = NAN;
  file.check(nc_def_var_fill(file.id(), id, NC_FILL, &missing));
  put_text(file, id, {{"long_name", variable.long_name}, {"units", variable.units}});
  if (!variable.standard_name.empty())
    put_text(file, id, {{"standard_name", variable.standard_name}});
  return id;
}

/// netCDF-C lays the file out. The values then go straight into HDF5 chunks, so that they are
/// compressed in parallel and outside the libraries' lock.
class NetcdfWriter final : public FileWriter {
 public:
  NetcdfWriter(fs::path path, FileContents contents);

  void append(const at::Tensor& states, int64_t member) override;
  void finish(const fs::path& elsewhere) override;

 private:
  void lay_out() const;
  int64_t levels_per_chunk() const;
  bool write_checksum() const;
  [[noreturn]] void fail_to_write() const;

  fs::path path_;
  FileContents contents_;
  std::vector<int64_t> written_;  // Times, by member.
  std::atomic<Digest> checksum_ = 0;
  io::Draft draft_;
  Hdf5Handle file_;
  std::vector<std::pair<std::string, Hdf5Handle>> variables_;  // Surface, then upper-air.
};

NetcdfWriter::NetcdfWriter(fs::path path, FileContents contents)
    : path_(std::move(path)),
      contents_(std::move(contents)),
      written_(contents_.members),
      draft_(path_) {
  contents_.grid.validate();
  const auto lock = lock_netcdf();
  lay_out();
  if (contents_.times.empty()) return;
  file_ = Hdf5Handle(H5Fopen(draft_.path().c_str(), H5F_ACC_RDWR, H5P_DEFAULT));
  for (const auto& names : {contents_.layout.surface, contents_.layout.upper_air}) {
    for (const auto& name : names) {
      const std::string stored(variable(name).file_name);
      variables_.emplace_back(stored,
                              Hdf5Handle(H5Dopen2(file_.id(), stored.c_str(), H5P_DEFAULT)));
      if (variables_.back().second.id() < 0) fail_to_write();
    }
  }
}

// A chunk holds one time, so that any sample can be read alone.
int64_t NetcdfWriter::levels_per_chunk() const {
  const int64_t levels = std::ssize(contents_.layout.levels);
  return levels * contents_.grid.rows() * contents_.grid.columns() <= 1 << 20 ? levels : 1;
}

void NetcdfWriter::lay_out() const {
  const auto& [grid, layout, times, start, accumulation, attributes, statics, members] = contents_;
  NetcdfHandle file(draft_.path(), NetcdfHandle::Mode::create, path_);
  put_text(
      file, NC_GLOBAL,
      {{"Conventions", "CF-1.8"}, {kFileVersionAttribute, "1"}, {kChecksumAttribute, to_hex(0)}});
  put_text(file, NC_GLOBAL, attributes);

  // Values wait until all is defined, since each switch between the two flushes the file.
  std::map<int, std::vector<double>> coordinates;
  const auto coordinate = [&](const char* name, std::vector<double> values, bool scalar,
                              const Attributes& description, nc_type type = NC_DOUBLE) {
    int axis = 0;
    int id = 0;
    if (!scalar) file.check(nc_def_dim(file.id(), name, values.size(), &axis));
    file.check(nc_def_var(file.id(), name, type, scalar ? 0 : 1, &axis, &id));
    put_text(file, id, description);
    coordinates[id] = std::move(values);
    return axis;
  };
  int time = 0;
  int level = 0;
  if (!times.empty()) {
    std::vector<double> hours(times.size());
    std::ranges::transform(times, hours.begin(), hours_since_epoch);
    time = coordinate(start ? "time" : "valid_time", hours, false, time_attributes("time"));
  }
  if (!times.empty() && !layout.upper_air.empty()) {
    level = coordinate(
        start ? "level" : "pressure_level", {layout.levels.begin(), layout.levels.end()}, false,
        {{"standard_name", "air_pressure"}, {"units", "hPa"}, {"positive", "down"}, {"axis", "Z"}});
  }
  const int row =
      coordinate("latitude", grid.latitudes, false,
                 {{"standard_name", "latitude"}, {"units", "degrees_north"}, {"axis", "Y"}});
  const int column =
      coordinate("longitude", grid.longitudes, false,
                 {{"standard_name", "longitude"}, {"units", "degrees_east"}, {"axis", "X"}});
  if (start) {
    coordinate("forecast_reference_time", {hours_since_epoch(*start)}, true,
               time_attributes("forecast_reference_time"));
  }

  int number = 0;
  if (members > 1) {
    std::vector<double> numbers(members);
    std::iota(numbers.begin(), numbers.end(), 0);
    number = coordinate(
        "number", numbers, false,
        {{"standard_name", "realization"}, {"long_name", "Ensemble member"}, {"units", "1"}},
        NC_INT);
  }

  const size_t rows = grid.rows();
  const size_t columns = grid.columns();
  const auto define = [&](const std::string& name, std::vector<int> axes,
                          std::vector<size_t> chunk) {
    if (members > 1) {
      axes.insert(axes.begin(), number);
      chunk.insert(chunk.begin(), 1);
    }
    const int id = define_field(file, variable(name), axes, chunk);
    if (start) put_text(file, id, {{"coordinates", "forecast_reference_time"}});
    if (!variable(name).accumulates) return;
    const int hours = accumulation.count();
    put_text(file, id, {{"cell_methods", "time: sum"}});
    file.check(nc_put_att_int(file.id(), id, "accumulation_hours", NC_INT, 1, &hours));
  };
  if (!times.empty()) {
    for (const auto& name : layout.surface) define(name, {time, row, column}, {1, rows, columns});
    for (const auto& name : layout.upper_air) {
      define(name, {time, level, row, column},
             {1, static_cast<size_t>(levels_per_chunk()), rows, columns});
    }
  }
  std::vector<int> fixed;
  fixed.reserve(layout.statics.size());
  for (const auto& name : layout.statics) {
    fixed.push_back(define_field(file, variable(name), {row, column}, {rows, columns}));
  }

  for (const auto& [id, values] : coordinates) {
    file.check(nc_put_var_double(file.id(), id, values.data()));
  }
  for (int64_t i = 0; i < std::ssize(fixed); ++i) {
    const auto field = statics[i].to(at::kCPU, at::kFloat).contiguous();
    file.check(nc_put_var_float(file.id(), fixed[i], field.const_data_ptr<float>()));
  }
  file.close();
}

void NetcdfWriter::append(const at::Tensor& states, int64_t member) {
  const auto& layout = contents_.layout;
  const std::array shape{layout.size(), contents_.grid.rows(), contents_.grid.columns()};
  int64_t& written = written_.at(member);
  const int64_t left = std::ssize(contents_.times) - written;
  if (states.dim() != 4 || states.sizes().slice(1) != at::IntArrayRef(shape) ||
      states.size(0) > left) {
    fail("Expected at most {} more states of shape ({}) for {}, but found ({}).", left,
         fmt::join(shape, ", "), path_.string(), fmt::join(states.sizes(), ", "));
  }
  const auto values = states.detach().to(at::kCPU, at::kFloat).contiguous();
  const int64_t cells = shape[1] * shape[2];

  struct Chunk {
    size_t variable;
    hsize_t level;
    int64_t channel;
    int64_t channels;
  };
  std::vector<Chunk> chunks;  // Of one time.
  int64_t channel = 0;
  for (size_t i = 0; i < variables_.size(); ++i) {
    const bool surface = i < layout.surface.size();
    const int64_t depth = surface ? 1 : levels_per_chunk();
    for (hsize_t level = 0; level < (surface ? 1 : layout.levels.size()); level += depth) {
      chunks.push_back({i, level, channel, depth});
      channel += depth;
    }
  }
  on_all_cores(values.size(0) * std::ssize(chunks), [&](int64_t index) {
    const int64_t step = index / std::ssize(chunks);
    const auto& chunk = chunks[index % chunks.size()];
    const auto& [name, handle] = variables_[chunk.variable];
    const std::span planes(
        values.const_data_ptr<float>() + (step * shape[0] + chunk.channel) * cells,
        chunk.channels * cells);
    const int64_t levels = chunk.variable < layout.surface.size() ? 1 : std::ssize(layout.levels);
    for (int64_t i = 0; i < chunk.channels; ++i) {
      checksum_ += plane_checksum(name,
                                  (member * std::ssize(contents_.times) + written + step) * levels +
                                      static_cast<int64_t>(chunk.level) + i,
                                  planes.subspan(i * cells, cells));
    }
    const auto stream = io::shuffle_and_deflate(planes);
    const std::array<hsize_t, 5> place{static_cast<hsize_t>(member),
                                       static_cast<hsize_t>(written + step), chunk.level, 0, 0};
    const auto origin = std::span(place).subspan(contents_.members > 1 ? 0 : 1);
    const auto lock = lock_netcdf();
    if (H5Dwrite_chunk(handle.id(), H5P_DEFAULT, 0, origin.data(), stream.size(), stream.data()) <
        0)
      fail_to_write();
  });
  written += values.size(0);
}

bool NetcdfWriter::write_checksum() const {
  if (contents_.times.empty()) return true;
  const auto lock = lock_netcdf();
  const Hdf5Handle attribute(H5Aopen(file_.id(), kChecksumAttribute, H5P_DEFAULT));
  const Hdf5Handle type(H5Aget_type(attribute.id()));
  return H5Awrite(attribute.id(), type.id(), to_hex(checksum_).data()) >= 0;
}

void NetcdfWriter::finish(const fs::path& elsewhere) {
  if (const int64_t fewest = std::ranges::min(written_); fewest != std::ssize(contents_.times)) {
    fail("{} needs {} times, but was given {}.", path_.string(), contents_.times.size(), fewest);
  }
  bool flushed = write_checksum();
  for (auto& [name, handle] : variables_) flushed &= handle.close();
  if (!file_.close() || !flushed) fail_to_write();
  draft_.commit(elsewhere.empty() ? path_ : elsewhere);
}

void NetcdfWriter::fail_to_write() const {
  fail("Cannot write {}. Check that the disk has room.", path_.string());
}

}  // namespace

std::unique_ptr<FileWriter> netcdf_writer(fs::path path, FileContents contents) {
  return std::make_unique<NetcdfWriter>(std::move(path), std::move(contents));
}

}  // namespace australis::formats
