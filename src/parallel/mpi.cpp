// MPI's default error handler ends the job, so no call here returns a failure.
#include <ATen/ATen.h>
#include <mpi.h>

#include "parallel/transport.h"

namespace australis::parallel::mpi {

Place start() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  Place place;
  MPI_Comm_rank(MPI_COMM_WORLD, &place.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &place.size);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, place.rank, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &place.local_rank);
  MPI_Comm_size(machine, &place.local_size);
  MPI_Comm_free(&machine);
  return place;
}

void stop(int status) {
  if (status != 0) MPI_Abort(MPI_COMM_WORLD, status);
  MPI_Finalize();
}

void sum(const at::Tensor& on_cpu) {
  // MPI counts in an int, and a whole large model is too near that.
  for (const auto& part : on_cpu.view(-1).split(1 << 26)) {
    MPI_Allreduce(MPI_IN_PLACE, part.data_ptr(), static_cast<int>(part.numel()),
                  part.scalar_type() == at::kDouble ? MPI_DOUBLE : MPI_FLOAT, MPI_SUM,
                  MPI_COMM_WORLD);
  }
}

void broadcast(std::string& text) {
  auto size = static_cast<int>(text.size());
  MPI_Bcast(&size, 1, MPI_INT, 0, MPI_COMM_WORLD);
  text.resize(size);
  MPI_Bcast(text.data(), size, MPI_CHAR, 0, MPI_COMM_WORLD);
}

}  // namespace australis::parallel::mpi
