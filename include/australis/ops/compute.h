#pragma once

#include <c10/core/Device.h>
#include <c10/core/ScalarType.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace australis::ops {

/// The form of a matrix product's operands. Sums are always 32 bits wide.
enum class Format { fp32, bf16, fp16, int16 };

/// The type in which activations travel between products. int16 rows are scaled inside each
/// product, so they travel as float32.
at::ScalarType operand_type(Format format);

/// Where the model runs, and in what precision.
struct Compute {
  at::Device device = at::kCPU;
  Format backbone = Format::fp32;
  Format perceiver = Format::fp32;  ///< The encoder and decoder, for which bf16 is too coarse.
  /// The formats are the device's fastest, and not the user's choice, so they may yet be widened.
  bool automatic = false;
  /// Gradients pass back in int8 through the Swin blocks of all but the finest stage.
  bool int8_gradients = false;

  /// Whether gradients must be scaled up to survive fp16's narrow range.
  bool needs_loss_scale() const { return backbone == Format::fp16 || perceiver == Format::fp16; }
};

/// From the `device` and `precision` keys. Throws ConfigError for what this machine cannot run.
Compute choose_compute(std::string_view device = "auto", std::string_view precision = "auto");

/// The device's next more exact format, or nothing after fp32.
std::optional<Format> wider(Format format, at::Device device);

/// The forms of `compute` that train in less time and memory, the leanest first. They round more
/// coarsely, so their gradients must be compared with fp32 first.
std::vector<Compute> leaner_for_training(const Compute& compute);

/// The card's name, or the CPU's instruction set: what decides the rounding of its kernels.
std::string device_kind(at::Device device);

std::string to_string(Format format);
std::string to_string(const Compute& compute);

/// Bytes that this process could still allocate on the device.
int64_t available_memory(at::Device device);
/// The most bytes that this process has held on the device.
int64_t peak_memory(at::Device device);
/// Makes allocations on a GPU fail once they total `bytes`, until the Context ends. Main memory has
/// no such limit.
void limit_memory(at::Device device, int64_t bytes);

}  // namespace australis::ops
