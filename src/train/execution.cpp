#include "train/execution.h"

#include <ATen/Parallel.h>
#include <spdlog/spdlog.h>

#include <thread>

#include "australis/core/error.h"
#include "australis/parallel/ranks.h"

namespace australis::train {
namespace {

bool adopt_precision(const ExecutionSettings& saved, ops::Compute& compute) {
  try {
    const auto format = [&](const std::string& name) {
      return ops::choose_compute(compute.device.str(), name).backbone;
    };
    compute = {.device = compute.device,
               .backbone = format(saved.backbone),
               .perceiver = format(saved.perceiver),
               .int8_gradients = saved.int8_gradients};
    return true;
  } catch (const ConfigError& error) {
    spdlog::debug("{}", error.what());
    return false;
  }
}

bool adopt_threads(int threads) {
  if (threads == at::get_num_threads()) return true;
  if (threads > static_cast<int>(std::thread::hardware_concurrency())) return false;
  Context::current().set_threads(threads);
  return true;
}

void warn_of(std::string_view difference) {
  spdlog::warn("The saved run had {}, so this one will match it to rounding, not to the bit.",
               difference);
}

}  // namespace

ExecutionSettings execution_settings(const ops::Compute& compute, const MemoryPlan& plan) {
  return {compute.device.is_cpu(),
          to_string(compute.backbone),
          to_string(compute.perceiver),
          at::get_num_threads(),
          plan,
          parallel::place().size,
          compute.int8_gradients};
}

std::optional<MemoryPlan> adopt(const ExecutionSettings& saved, ops::Compute& compute,
                                const TrainOptions& options) {
  if (saved.on_cpu != compute.device.is_cpu()) {
    warn_of("another kind of device");
    return std::nullopt;
  }
  if (!adopt_precision(saved, compute)) {
    warn_of("a precision that this machine lacks");
    return std::nullopt;
  }
  if (saved.ranks != parallel::place().size) {
    warn_of("another number of ranks");
    return std::nullopt;
  }
  if (saved.on_cpu && !adopt_threads(saved.threads)) warn_of("more threads than there are cores");
  if (saved.plan.bytes <= memory_budget(options, compute.device)) return saved.plan;
  warn_of("more memory than is free now");
  return std::nullopt;
}

}  // namespace australis::train
