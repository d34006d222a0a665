#include "formats/netcdf/hdf5_chunks.h"

#include <fmt/ranges.h>

#include "australis/io/deflate.h"
#include "formats/netcdf/netcdf_library.h"

namespace australis::formats {

Hdf5Chunks::Hdf5Chunks(const io::LocalFile& file, const Array& array) : file_(file), array_(array) {
  file.require_unchanged();
  const auto lock = lock_netcdf();
  const Hdf5Handle hdf5(H5Fopen(file.path().c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  const Hdf5Handle dataset(H5Dopen2(hdf5.id(), array.name.c_str(), H5P_DEFAULT));
  if (dataset.id() < 0) return;
  const Hdf5Handle storage(H5Dget_create_plist(dataset.id()));
  const Hdf5Handle type(H5Dget_type(dataset.id()));
  const Hdf5Handle space(H5Dget_space(dataset.id()));

  std::array<hsize_t, H5S_MAX_RANK> limits{};
  const int rank = H5Sget_simple_extent_dims(space.id(), nullptr, limits.data());
  if (rank != std::ssize(array.shape) || H5Tget_order(type.id()) != H5T_ORDER_LE) return;
  // HDF5 reorders its index when a later axis is unlimited.
  if (std::find(limits.begin() + 1, limits.end(), H5S_UNLIMITED) != limits.end()) return;
  for (int i = 0; i < H5Pget_nfilters(storage.id()); ++i) {
    const auto filter =
        H5Pget_filter2(storage.id(), i, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
    if (deflated_ || (filter != H5Z_FILTER_DEFLATE && (filter != H5Z_FILTER_SHUFFLE || i > 0)))
      return;
    (filter == H5Z_FILTER_DEFLATE ? deflated_ : shuffled_) = true;
  }

  const auto note = [](const hsize_t* origin, unsigned skipped_filters, haddr_t address,
                       hsize_t size, void* self) {
    auto& chunks = *static_cast<Hdf5Chunks*>(self);
    if (skipped_filters == 0) {
      chunks.places_[Index(origin, origin + chunks.array_.shape.size())] = {
          static_cast<int64_t>(address), static_cast<int64_t>(size)};
    }
    return H5_ITER_CONT;
  };
  if (H5Dchunk_iter(dataset.id(), H5P_DEFAULT, note, this) < 0) places_.clear();
}

std::optional<io::Bytes> Hdf5Chunks::read(const Index& origin) const {
  const auto found = places_.find(origin);
  if (found == places_.end()) return std::nullopt;
  const size_t size = product_up_to(array_.chunk, kLargestChunk) * array_.type.width;
  auto bytes = file_.read(found->second.offset, found->second.size);
  try {
    if (deflated_) bytes = io::inflate(bytes.view(), size);
    if (bytes.size() != size) fail<io::Fault>("it has {} of its {} bytes", bytes.size(), size);
  } catch (const io::Fault& error) {
    fail("The chunk of '{}' at ({}) in {} is damaged: {}. Fetch the file again.", array_.name,
         fmt::join(origin, ", "), file_.label(), error.what());
  }
  return shuffled_ ? io::unshuffle(bytes.view(), array_.type.width) : bytes;
}

}  // namespace australis::formats
