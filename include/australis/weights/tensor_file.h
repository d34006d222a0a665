#pragma once

#include <ATen/core/Tensor.h>

#include <filesystem>
#include <map>
#include <string>

namespace australis::weights {

using Tensors = std::map<std::string, at::Tensor>;

using Metadata = std::map<std::string, std::string>;

struct TensorFile {
  Tensors tensors;
  Metadata metadata;
};

/// Reads a `torch.save` archive or a safetensors file. The tensors are copy-on-write views of the
/// mapped file, in its own types. Nothing in a pickle is run. Fails if a checksum is there and
/// wrong.
TensorFile read_tensors(const std::filesystem::path& path);

/// Both write atomically. To any metadata they add a checksum of it and of the tensors.
void write_safetensors(const std::filesystem::path& path, const TensorFile& file);
void write_torch_archive(const std::filesystem::path& path, const Tensors& tensors,
                         const Metadata& metadata = {});

}  // namespace australis::weights
