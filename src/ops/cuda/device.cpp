// Choosing a GPU's precision, and moving and counting its memory.
#include <ATen/cuda/CUDAContextLight.h>
#include <c10/cuda/CUDACachingAllocator.h>

#include <map>

#include "australis/core/error.h"
#include "ops/backends.h"
#include "ops/cuda/cuda_kernels.h"

namespace australis::ops::cuda {
namespace {

namespace allocator = c10::cuda::CUDACachingAllocator;

auto statistics(at::Device device) {
  at::globalContext().lazyInitDevice(at::kCUDA);
  return allocator::getDeviceStats(device.index());
}

}  // namespace

int device_count() { return c10::cuda::device_count(); }

const Kernels& kernels() {
  static const CudaKernels instance;
  return instance;
}

Compute compute(at::Device device, std::optional<Format> precision) {
  const auto& card = *at::cuda::getDeviceProperties(device.index());
  const int capability = 10 * card.major + card.minor;
  if (capability < 75) {
    fail<ConfigError>(
        "The {} has compute capability {}.{}, but 7.5 or later is needed. Set device: cpu.",
        card.name, card.major, card.minor);
  }
  const auto format = precision.value_or(capability >= 80 ? Format::bf16 : Format::fp16);
  if (format == Format::int16 || (format == Format::bf16 && capability < 80)) {
    fail<ConfigError>("precision: the {} has no {} products. Set precision: auto.", card.name,
                      to_string(format));
  }
  c10::cuda::set_device(device.index());
  return {device, format, format == Format::fp32 ? format : Format::fp16};
}

std::string device_name(at::Device device) {
  return at::cuda::getDeviceProperties(device.index())->name;
}

int64_t available_memory(at::Device device) {
  const c10::cuda::CUDAGuard guard(device);
  size_t free = 0;
  size_t total = 0;
  C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
  const auto held = statistics(device);
  return static_cast<int64_t>(free) + held.reserved_bytes[0].current -
         held.allocated_bytes[0].current;
}

int64_t peak_memory(at::Device device) { return statistics(device).allocated_bytes[0].peak; }

void limit_memory(at::Device device, int64_t bytes) {
  at::globalContext().lazyInitDevice(at::kCUDA);
  const auto total = at::cuda::getDeviceProperties(device.index())->totalGlobalMem;
  allocator::emptyCache();
  allocator::setMemoryFraction(
      std::min(1.0, static_cast<double>(bytes) / static_cast<double>(total)), device.index());
}

at::Tensor stack_on(at::Device device, const TensorList& parts) {
  // Neighbouring starts share most of their states, and each crosses the bus once.
  std::map<const void*, int64_t> places;
  TensorList distinct;
  std::vector<int64_t> order;
  for (const auto& part : parts) {
    const auto [place, fresh] = places.emplace(part.const_data_ptr(), distinct.size());
    if (fresh) distinct.push_back(part);
    order.push_back(place->second);
  }
  auto shape = parts.front().sizes().vec();
  shape.insert(shape.begin(), std::ssize(distinct));
  auto pinned = at::empty(shape, parts.front().options().pinned_memory(true));
  at::stack_out(pinned, distinct);

  // The allocator keeps a pool for each stream, so one stream serves every call.
  static std::mutex mutex;
  static std::map<int, c10::cuda::CUDAStream> streams;
  const std::lock_guard lock(mutex);
  const auto beside =
      streams.try_emplace(device.index(), c10::cuda::getStreamFromPool(true, device.index()))
          .first->second;
  const auto consumer = c10::cuda::getCurrentCUDAStream(device.index());
  const c10::cuda::CUDAStreamGuard guard(beside);
  auto stacked = pinned.to(device, pinned.scalar_type(), true);
  if (distinct.size() < parts.size())
    stacked = stacked.index_select(0, at::tensor(order).to(device));
  beside.synchronize();
  stacked.record_stream(consumer);
  return stacked;
}

}  // namespace australis::ops::cuda
