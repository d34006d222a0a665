#pragma once

#include <ATen/core/Tensor.h>

#include <filesystem>
#include <map>
#include <string>

namespace australis::weights {

using Tensors = std::map<std::string, at::Tensor>;

struct TensorFile {
  Tensors tensors;
  std::map<std::string, std::string> metadata;
};

/// Reads a `torch.save` archive or a safetensors file. The tensors are copy-on-write views of the
/// mapped file, in its own types. Nothing in a pickle is run.
TensorFile read_tensors(const std::filesystem::path& path);

/// Both write atomically.
void write_safetensors(const std::filesystem::path& path, const TensorFile& file);
void write_torch_archive(const std::filesystem::path& path, const Tensors& tensors,
                         const std::map<std::string, std::string>& metadata = {});

}  // namespace australis::weights
