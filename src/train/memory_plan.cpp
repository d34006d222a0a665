#include "train/memory_plan.h"

#include <algorithm>

#include "australis/core/error.h"
#include "australis/core/memory.h"
#include "australis/parallel/ranks.h"

namespace australis::train {
namespace {

// A laptop has other work too, and a larger pass gains a CPU only a few percent.
constexpr int64_t kCpuPassBytes = int64_t{1} << 30;
constexpr int64_t kLibraryBytes = int64_t{300} << 20;

double gibibytes(int64_t bytes) { return static_cast<double>(bytes) / kGibibyte; }

int64_t weight_bytes(const model::Model& model, const ops::Compute& compute) {
  int64_t masters = 0;
  for (const auto& [name, tensor] : model.parameters)
    masters += static_cast<int64_t>(tensor.nbytes());
  int64_t trained = 0;
  for (const auto& tensor : model.adapter->tensors())
    trained += static_cast<int64_t>(tensor.nbytes());
  // A CPU packs each weight once for each direction. The optimiser holds four copies.
  const int64_t packed =
      masters / (compute.backbone == ops::Format::fp32 ? 1 : 2) * (compute.device.is_cpu() ? 2 : 1);
  return masters + packed + 4 * trained;
}

int64_t pass_bytes(const model::Footprint& sample, int64_t steps, const MemoryPlan& plan) {
  const int64_t kept = plan.recomputation.blocks ? sample.kept_by_blocks : sample.kept;
  // The states in use and those being fetched, the roll-out's own, and the loss's gradients.
  const int64_t states = (3 * (steps + model::kHistory) + 2 * steps) * sample.state;
  return plan.micro_batch * (states + (steps - plan.recomputation.steps) * kept + sample.working);
}

}  // namespace

int64_t memory_budget(const TrainOptions& options, at::Device device) {
  const int64_t available =
      ops::available_memory(device) / (device.is_cpu() ? parallel::place().local_size : 1);
  if (options.memory_gib <= 0) return available;
  const auto limit = static_cast<int64_t>(options.memory_gib * kGibibyte);
  ops::limit_memory(device, limit);
  return std::min(available, limit);
}

MemoryPlan plan_memory(const model::Model& model, const data::Dataset& dataset,
                       const ops::Compute& compute, const TrainOptions& options, int64_t budget) {
  auto sample = model::footprint(model.preset, dataset.grid(), dataset.layout(), compute);
  const int64_t rows = options.members > 1 ? 2 : 1;  // Of a pass, for each start.
  for (int64_t* bytes : {&sample.kept, &sample.kept_by_blocks, &sample.working, &sample.state})
    *bytes *= rows;
  const int64_t steps = options.replay_buffer > 0 ? 1 : options.rollout_steps;
  // The replay buffer lies in main memory.
  const int64_t replayed =
      compute.device.is_cpu() ? options.replay_buffer * model::kHistory * sample.state : 0;
  const int64_t fixed = kLibraryBytes + weight_bytes(model, compute) + replayed;
  const int64_t batch = (options.batch_size - 1) / parallel::place().size + 1;
  const bool chosen = options.micro_batch > 0;
  const int64_t largest = std::min(
      batch,
      chosen ? options.micro_batch
             : (model::efficient_batch(model.preset, dataset.grid(), compute.device) + rows - 1) /
                   rows);

  std::vector<MemoryPlan> plans;
  for (int64_t size = largest; size >= (chosen ? largest : 1); --size) {
    const int64_t passes = (batch + size - 1) / size;
    const MemoryPlan plan{.micro_batch = chosen ? size : (batch + passes - 1) / passes};
    if (chosen || size == 1 || !compute.device.is_cpu() ||
        pass_bytes(sample, steps, plan) <= kCpuPassBytes)
      plans.push_back(plan);
  }
  const int64_t smallest = plans.back().micro_batch;
  for (const bool blocks : {false, true}) {
    for (int64_t recomputed = 0; recomputed < steps; ++recomputed)
      plans.push_back({smallest, {recomputed, blocks}});
  }
  for (auto& plan : plans) {
    // Allocators round up and fragment.
    plan.bytes = fixed + pass_bytes(sample, steps, plan) * 11 / 10;
    if (plan.bytes <= budget) return plan;
  }
  fail(
      "Training needs at least {:.1f} GiB on {}, but has {:.1f} GiB. Use a smaller region, fewer "
      "levels or a smaller preset{}.",
      gibibytes(plans.back().bytes), compute.device.str(), gibibytes(budget),
      chosen         ? ", or leave train.micro_batch unset"
      : replayed > 0 ? ", or lower train.replay_buffer"
                     : "");
}

std::string to_string(const MemoryPlan& plan) {
  auto text =
      fmt::format("{} samples a pass in about {:.1f} GiB", plan.micro_batch, gibibytes(plan.bytes));
  if (plan.recomputation.steps > 0)
    text += fmt::format(", recomputing {} steps", plan.recomputation.steps);
  return text + (plan.recomputation.blocks ? ", recomputing each block" : "");
}

}  // namespace australis::train
