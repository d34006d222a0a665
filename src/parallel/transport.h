#pragma once

#include <functional>

#include "australis/parallel/ranks.h"

/// The optional back ends, each with a stand-in for builds without it.
namespace australis::parallel {

namespace mpi {
Place start();
void stop(int status);
void sum(const at::Tensor& on_cpu);
void broadcast(std::string& text);
}  // namespace mpi

namespace nccl {
using Sum = std::function<void(const at::Tensor&)>;
/// Connects one GPU a rank. Empty in a build without NCCL.
Sum connect(at::Device device);
}  // namespace nccl

}  // namespace australis::parallel
