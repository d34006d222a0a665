#include "australis/parallel/ranks.h"

#include <ATen/ATen.h>
#include <ATen/Context.h>

#include <algorithm>
#include <cstdlib>

#include "australis/core/error.h"
#include "parallel/transport.h"

namespace australis::parallel {
namespace {

Place own_place;
bool joined = false;

// How many processes Open MPI's launcher, MPICH's or Slurm says that it started.
int launched_processes() {
  long most = 1;
  for (const auto* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* count = std::getenv(name))
      most = std::max(most, std::strtol(count, nullptr, 10));
  }
  return static_cast<int>(most);
}

// NCCL refuses two ranks on one GPU. Those sum through main memory.
nccl::Sum connect_gpus(at::Device device) {
  const bool crowded = own_place.local_size > at::detail::getCUDAHooks().deviceCount() ||
                       device.index() != own_place.local_rank;
  return sum(crowded ? 1.0 : 0.0) == 0 ? nccl::connect(device) : nullptr;
}

}  // namespace

void join() {
  const int launched = launched_processes();
  if (joined || launched == 1) return;
  own_place = mpi::start();
  joined = true;
  if (own_place.size == 1) {
    fail<ConfigError>(
        "The launcher started {} processes, but MPI does not connect them, so each would do the "
        "whole job. Use Open MPI's mpirun, or srun --mpi=pmix.",
        launched);
  }
}

void leave(int status) {
  if (std::exchange(joined, false)) mpi::stop(status);
  own_place = {};
}

const Place& place() { return own_place; }

void sum(const at::Tensor& tensor) {
  if (own_place.size == 1) return;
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
  if (own_place.size > 1) mpi::broadcast(text);
  return text;
}

void barrier() { sum(0.0); }

}  // namespace australis::parallel
