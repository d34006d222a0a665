#include "australis/jobs/version.h"

#include <ATen/Parallel.h>
#include <ATen/Version.h>
#include <fmt/format.h>
#include <torch/version.h>

#include "australis/ops/compute.h"

namespace australis::jobs {

std::string program_version() { return "australis " AUSTRALIS_VERSION; }

std::string describe_version() {
  const auto automatic = ops::choose_compute();
  return fmt::format("{}\nLibTorch: {}\nCPU: {} ({}, {} threads)\nCUDA: {}", program_version(),
                     TORCH_VERSION, to_string(ops::choose_compute("cpu")), at::get_cpu_capability(),
                     at::get_num_threads(),
                     automatic.device.is_cuda() ? to_string(automatic) : "not in use");
}

}  // namespace australis::jobs
