#include <netcdf.h>

#include <deque>

#include "formats/cf.h"
#include "formats/netcdf/hdf5_chunks.h"
#include "formats/netcdf/netcdf_classic.h"
#include "formats/netcdf/netcdf_library.h"
#include "formats/readers.h"

namespace australis::formats {
namespace {

// Opens its handle on demand, and keeps only a few open in the process.
class NetcdfFile {
 public:
  explicit NetcdfFile(std::shared_ptr<const io::LocalFile> file) : file_(std::move(file)) {}
  ~NetcdfFile() { close(); }
  NetcdfFile(const NetcdfFile&) = delete;
  NetcdfFile& operator=(const NetcdfFile&) = delete;

  const io::LocalFile& local() const { return *file_; }

  // Good for as long as the caller holds the lock.
  const NetcdfHandle& handle() {
    constexpr size_t kMostOpen = 16;
    if (handle_) return *handle_;
    file_->require_unchanged();
    if (open_files().size() == kMostOpen) open_files().front()->close();
    handle_.emplace(file_->path(), NetcdfHandle::Mode::read, file_->label());
    open_files().push_back(this);
    return *handle_;
  }

  void close() {
    const auto lock = lock_netcdf();
    handle_.reset();
    std::erase(open_files(), this);
  }

 private:
  static std::deque<NetcdfFile*>& open_files() {
    static auto* const files = new std::deque<NetcdfFile*>;
    return *files;
  }

  std::shared_ptr<const io::LocalFile> file_;
  std::optional<NetcdfHandle> handle_;
};

struct StoredType {
  ValueType type;
  std::optional<double> fill;  // What unwritten values hold, unless the variable names its own.
};

// The default fill of floats, 9.97e36, is caught later with all other huge values.
const std::map<nc_type, StoredType> kTypes{{NC_BYTE, {{'i', 1}}},
                                           {NC_UBYTE, {{'u', 1}}},
                                           {NC_SHORT, {{'i', 2}, NC_FILL_SHORT}},
                                           {NC_USHORT, {{'u', 2}, NC_FILL_USHORT}},
                                           {NC_INT, {{'i', 4}, NC_FILL_INT}},
                                           {NC_UINT, {{'u', 4}, NC_FILL_UINT}},
                                           {NC_INT64, {{'i', 8}}},
                                           {NC_UINT64, {{'u', 8}}},
                                           {NC_FLOAT, {{'f', 4}}},
                                           {NC_DOUBLE, {{'f', 8}}}};

class NetcdfArray final : public Array {
 public:
  NetcdfArray(std::shared_ptr<NetcdfFile> source, int id) : source_(std::move(source)), id_(id) {
    const auto& handle = source_->handle();
    std::array<char, NC_MAX_NAME + 1> buffer{};
    std::array<int, NC_MAX_VAR_DIMS> axes{};
    nc_type stored = NC_NAT;
    int rank = 0;
    handle.check(nc_inq_varndims(handle.id(), id, &rank));
    file = source_->local().label();
    if (rank > kMostAxes) fail("{} has a variable with more than {} axes.", file, kMostAxes);
    handle.check(
        nc_inq_var(handle.id(), id, buffer.data(), &stored, nullptr, axes.data(), nullptr));
    name = buffer.data();
    attributes = handle.attributes(id);
    for (int axis = 0; axis < rank; ++axis) {
      size_t size = 0;
      handle.check(nc_inq_dim(handle.id(), axes[axis], buffer.data(), &size));
      dimensions.emplace_back(buffer.data());
      shape.push_back(size);
    }
    if (!kTypes.contains(stored)) {
      refusal = "it does not hold numbers";
      return;
    }
    set_type(kTypes.at(stored));

    int storage = NC_CONTIGUOUS;
    std::array<size_t, kMostAxes> sizes{};
    handle.check(nc_inq_var_chunking(handle.id(), id, &storage, sizes.data()));
    if (storage == NC_CHUNKED) chunk.assign(sizes.begin(), sizes.begin() + rank);
    if (product_up_to(chunk, kLargestChunk) * type.width > kLargestChunk) {
      refusal = fmt::format("its chunks are over the limit of {} bytes. Rechunk it with nccopy",
                            kLargestChunk);
    }
  }

  Block fetch(const Need& need) const override {
    if (!chunk.empty()) {
      std::call_once(indexed_, [&] { chunks_.emplace(source_->local(), *this); });
      if (auto bytes = chunks_->read(need.origin))
        return {*bytes, need.origin, row_major_strides(chunk)};
    }
    Index first = need.corners.front();
    Index sizes(first.size());
    for (size_t axis = 0; axis < first.size(); ++axis) {
      const auto [low, high] = std::ranges::minmax_element(
          need.corners, {}, [&](const Index& corner) { return corner[axis]; });
      first[axis] = (*low)[axis];
      sizes[axis] = (*high)[axis] + need.extent[axis] - first[axis];
    }
    const int64_t size = product_up_to(sizes, kLargestChunk) * type.width;
    if (size > kLargestChunk)
      fail("One reading of '{}' in {} is over the limit of {} bytes.", name, file, kLargestChunk);
    const io::Bytes bytes(size);
    const std::vector<size_t> start(first.begin(), first.end());
    const std::vector<size_t> count(sizes.begin(), sizes.end());
    const auto lock = lock_netcdf();
    const auto& handle = source_->handle();
    handle.check(nc_get_vara(handle.id(), id_, start.data(), count.data(), bytes.data()));
    // Beyond the end of a file that was cut short meanwhile, netCDF-C gives zeros.
    source_->local().require_unchanged();
    return {bytes, first, row_major_strides(sizes)};
  }

  std::vector<double> values() const override {
    std::vector<double> all(product_up_to(shape, kLongestCoordinate));
    const auto lock = lock_netcdf();
    const auto& handle = source_->handle();
    handle.check(nc_get_var_double(handle.id(), id_, all.data()));
    return all;
  }

 private:
  void set_type(const StoredType& stored) {
    type = stored.type;
    if (type.kind == 'i' && text("_Unsigned") == "true") {  // NetCDF-3 has no unsigned types.
      type.kind = 'u';
      for (const auto* key : {"_FillValue", "missing_value"}) {
        if (number(key).value_or(0) < 0)
          attributes[key] = *number(key) + std::ldexp(1, 8 * type.width);
      }
    } else if (stored.fill && !number("_FillValue")) {
      attributes["_FillValue"] = *stored.fill;
    }
  }

  std::shared_ptr<NetcdfFile> source_;
  int id_;
  mutable std::once_flag indexed_;
  mutable std::optional<Hdf5Chunks> chunks_;
};

}  // namespace

Fields netcdf_fields(const std::shared_ptr<const io::LocalFile>& file) {
  if (*file->read(0, 1).data() == 'C') require_whole_classic_file(*file);
  const auto lock = lock_netcdf();
  const auto source = std::make_shared<NetcdfFile>(file);
  const auto& handle = source->handle();
  int count = 0;
  handle.check(nc_inq_nvars(handle.id(), &count));
  Arrays arrays;
  for (int id = 0; id < count; ++id) arrays.push_back(std::make_shared<NetcdfArray>(source, id));
  auto fields = cf_fields(arrays, handle.attributes(NC_GLOBAL));
  source->close();
  return fields;
}

}  // namespace australis::formats
