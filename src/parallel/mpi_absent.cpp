// Stands in for MPI in a build without it.
#include "australis/core/error.h"
#include "parallel/transport.h"

namespace australis::parallel::mpi {
namespace {

[[noreturn]] void refuse() {
  fail<ConfigError>("A launcher started several processes, but this build has no MPI. Start one.");
}

}  // namespace

Place start() { refuse(); }
void stop(int /*status*/) { refuse(); }
void sum(const at::Tensor& /*on_cpu*/) { refuse(); }
void broadcast(std::string& /*text*/) { refuse(); }

}  // namespace australis::parallel::mpi
