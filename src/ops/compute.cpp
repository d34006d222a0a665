#include "australis/ops/compute.h"

#include <ATen/ATen.h>

#include <regex>

#include "australis/core/context.h"
#include "australis/core/error.h"
#include "australis/core/memory.h"
#include "australis/core/number.h"
#include "australis/ops/graph.h"
#include "ops/backends.h"

namespace australis::ops {
namespace {

at::Device choose_device(const std::string& name) {
  if (name == "cpu") return at::kCPU;
  if (name == "auto") return cuda::device_count() > 0 ? at::Device(at::kCUDA, 0) : at::kCPU;
  std::smatch match;
  if (!std::regex_match(name, match, std::regex(R"(cuda(?::(\d\d?))?)"))) {
    fail<ConfigError>("device: expected auto, cpu, cuda or cuda:N, but found '{}'.", name);
  }
  const int index = match[1].matched ? *parse_number<int>(match.str(1)) : 0;
  if (index >= cuda::device_count()) {
    fail<ConfigError>(
        "device: {} was asked for, but this program sees {} GPUs. Set device: auto, or run "
        "./run build where the NVIDIA driver is installed.",
        name, cuda::device_count());
  }
  return {at::kCUDA, static_cast<at::DeviceIndex>(index)};
}

std::optional<Format> choose_format(std::string_view name) {
  if (name == "auto") return std::nullopt;
  for (const auto format : {Format::fp32, Format::bf16, Format::fp16, Format::int16}) {
    if (name == to_string(format)) return format;
  }
  fail<ConfigError>("precision: expected auto, fp32, bf16, fp16 or int16, but found '{}'.", name);
}

}  // namespace

at::ScalarType operand_type(Format format) {
  if (format == Format::bf16) return at::kBFloat16;
  return format == Format::fp16 ? at::kHalf : at::kFloat;
}

Compute choose_compute(std::string_view device_name, std::string_view precision) {
  const auto format = choose_format(precision);
  const auto device = choose_device(std::string(device_name));
  auto compute = device.is_cuda()         ? cuda::compute(device, format)
                 : format == Format::fp32 ? Compute{}
                                          : cpu::compute(format);
  compute.automatic = !format;
  return compute;
}

std::optional<Format> wider(Format format, at::Device device) {
  if (format == Format::fp32) return std::nullopt;
  if (device.is_cuda()) return format == Format::bf16 ? Format::fp16 : Format::fp32;
  // Each row of int16 has a scale of its own, so it has fp32's range, and more bits than fp16.
  return format == Format::int16 ? Format::fp32 : Format::int16;
}

std::vector<Compute> leaner_for_training(const Compute& compute) {
  return compute.device.is_cpu() ? cpu::leaner_for_training(compute) : std::vector<Compute>();
}

std::string device_kind(at::Device device) {
  return device.is_cuda() ? cuda::device_name(device) : cpu::device_name();
}

std::string to_string(Format format) {
  constexpr std::array kNames{"fp32", "bf16", "fp16", "int16"};
  return kNames.at(static_cast<size_t>(format));
}

std::string to_string(const Compute& compute) {
  auto text = fmt::format("{}, {}", compute.device.str(), to_string(compute.backbone));
  if (compute.perceiver != compute.backbone)
    text += fmt::format(" with {} Perceivers", to_string(compute.perceiver));
  return compute.int8_gradients ? text + ", int8 gradients" : text;
}

int64_t available_memory(at::Device device) {
  return device.is_cuda() ? cuda::available_memory(device) : available_host_memory();
}

int64_t peak_memory(at::Device device) {
  return device.is_cuda() ? cuda::peak_memory(device) : peak_host_memory();
}

void limit_memory(at::Device device, int64_t bytes) {
  if (!device.is_cuda()) return;
  cuda::limit_memory(device, bytes);
  Context::current().at_end([device] { cuda::limit_memory(device, INT64_MAX); });
}

TensorFunction captured(TensorFunction function, at::Device device) {
  return device.is_cuda() ? cuda::captured(function, device) : std::move(function);
}

at::Tensor stack_on(at::Device device, const TensorList& parts) {
  return device.is_cuda() ? cuda::stack_on(device, parts) : at::stack(parts);
}

const Kernels& kernels_for(at::Device device) {
  return device.is_cuda() ? cuda::kernels() : cpu::kernels();
}

}  // namespace australis::ops
