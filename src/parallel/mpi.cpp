// Loading Open MPI takes longer than all the other libraries together, so that waits until a
// launcher calls for it. Its default error handler ends the job, so no call here returns a failure.
#include <ATen/ATen.h>
#include <dlfcn.h>
#include <mpi.h>

#include "australis/core/error.h"
#include "parallel/transport.h"

namespace australis::parallel::mpi {
namespace {

template <typename Pointer>
Pointer symbol(const char* name) {
  // Its plug-ins look for its symbols among the global ones.
  static void* const library = dlopen(AUSTRALIS_MPI_LIBRARY, RTLD_NOW | RTLD_GLOBAL);
  void* const found = library != nullptr ? dlsym(library, name) : nullptr;
  if (found == nullptr) {
    fail(
        "A launcher started several processes, but Open MPI did not load: {}. Install it, or start "
        "one process.",
        dlerror());
  }
  return reinterpret_cast<Pointer>(found);
}

#define AUSTRALIS_MPI(function) symbol<decltype(&(function))>(#function)

// In Open MPI, constants such as MPI_COMM_WORLD are the addresses of objects with these names.
MPI_Comm world() { return symbol<MPI_Comm>("ompi_mpi_comm_world"); }

}  // namespace

Place start() {
  int provided = 0;
  AUSTRALIS_MPI(MPI_Init_thread)(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  Place place;
  AUSTRALIS_MPI(MPI_Comm_rank)(world(), &place.rank);
  AUSTRALIS_MPI(MPI_Comm_size)(world(), &place.size);
  MPI_Comm machine = nullptr;
  AUSTRALIS_MPI(MPI_Comm_split_type)(world(), MPI_COMM_TYPE_SHARED, place.rank,
                                     symbol<MPI_Info>("ompi_mpi_info_null"), &machine);
  AUSTRALIS_MPI(MPI_Comm_rank)(machine, &place.local_rank);
  AUSTRALIS_MPI(MPI_Comm_size)(machine, &place.local_size);
  AUSTRALIS_MPI(MPI_Comm_free)(&machine);
  return place;
}

void stop(int status) {
  if (status != 0) AUSTRALIS_MPI(MPI_Abort)(world(), status);
  AUSTRALIS_MPI(MPI_Finalize)();
}

void sum(const at::Tensor& on_cpu) {
  auto* const type = symbol<MPI_Datatype>(on_cpu.scalar_type() == at::kDouble ? "ompi_mpi_double"
                                                                              : "ompi_mpi_float");
  // MPI counts in an int, and a whole large model is too near that.
  for (const auto& part : on_cpu.view(-1).split(1 << 26)) {
    AUSTRALIS_MPI(MPI_Allreduce)(MPI_IN_PLACE, part.data_ptr(), static_cast<int>(part.numel()),
                                 type, symbol<MPI_Op>("ompi_mpi_op_sum"), world());
  }
}

void broadcast(std::string& text) {
  auto size = static_cast<int>(text.size());
  AUSTRALIS_MPI(MPI_Bcast)(&size, 1, symbol<MPI_Datatype>("ompi_mpi_int"), 0, world());
  text.resize(size);
  AUSTRALIS_MPI(MPI_Bcast)(text.data(), size, symbol<MPI_Datatype>("ompi_mpi_char"), 0, world());
}

}  // namespace australis::parallel::mpi
