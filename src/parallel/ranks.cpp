#include "australis/parallel/ranks.h"

#include <ATen/ATen.h>
#include <ATen/Context.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "australis/core/error.h"
#include "australis/core/number.h"
#include "parallel/transport.h"

namespace australis::parallel {
namespace {

// MPI starts once in a process, and cannot start again.
std::optional<Place> joined;

// How many processes Open MPI's launcher, MPICH's or Slurm says that it started.
int launched_processes() {
  int most = 1;
  for (const auto* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* count = std::getenv(name))
      most = std::max(most, parse_number<int>(count).value_or(1));
  }
  return most;
}

// NCCL refuses two ranks on one GPU. Those sum through main memory.
nccl::Sum connect_gpus(at::Device device) {
  const bool crowded = place().local_size > at::detail::getCUDAHooks().deviceCount() ||
                       device.index() != place().local_rank;
  return sum(crowded ? 1.0 : 0.0) == 0 ? nccl::connect(device) : nullptr;
}

}  // namespace

Place join() {
  const int launched = launched_processes();
  if (launched == 1) return {};
  if (!joined) joined = mpi::start();
  if (joined->size == 1) {
    fail<ConfigError>(
        "The launcher started {} processes, but MPI does not connect them, so each would do the "
        "whole job. Use Open MPI's mpirun, or srun --mpi=pmix.",
        launched);
  }
  return *joined;
}

void leave(int status) {
  if (std::exchange(joined, std::nullopt)) mpi::stop(status);
}

void sum(const at::Tensor& tensor) {
  if (place().size == 1) return;
  if (tensor.is_cpu()) return mpi::sum(tensor);
  static const auto between_gpus = connect_gpus(tensor.device());
  if (between_gpus) return between_gpus(tensor);
  const auto on_cpu = tensor.cpu();
  mpi::sum(on_cpu);
  tensor.copy_(on_cpu);
}

double sum(double value) {
  parallel::sum(at::from_blob(&value, {1}, at::kDouble));
  return value;
}

std::string broadcast(std::string text) {
  if (place().size > 1) mpi::broadcast(text);
  return text;
}

void barrier() { sum(0.0); }

void throw_if_cancelled() {
  const char* cause = Context::current().cancellation();
  if (sum(cause != nullptr ? 1.0 : 0.0) > 0)
    fail<Cancelled>("Stopped by {}.", cause != nullptr ? cause : "another rank");
}

}  // namespace australis::parallel
