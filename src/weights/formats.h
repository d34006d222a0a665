#pragma once

#include <array>

#include "australis/weights/tensor_file.h"
#include "weights/bytes.h"

namespace australis::weights {

/// Where a torch archive holds our metadata, an entry a key. `torch.load` does not look there.
inline constexpr std::string_view kMetadataFolder = "metadata/";

/// These throw Error for any input that they cannot read.
TensorFile parse_safetensors(const Bytes& bytes);
TensorFile parse_torch_archive(const Bytes& bytes);
Tensors parse_static_pickle(const Bytes& bytes);

Metadata with_checksum(const Tensors& tensors, Metadata metadata);
/// The file without its checksum. Throws Error if that is wrong.
TensorFile verified(TensorFile file);

/// What each format calls a type of number.
struct TypeNames {
  at::ScalarType type;
  std::string_view safetensors;
  std::string_view torch_storage;
};

inline constexpr std::array<TypeNames, 10> kTypeNames{{
    {at::kFloat, "F32", "FloatStorage"},
    {at::kDouble, "F64", "DoubleStorage"},
    {at::kHalf, "F16", "HalfStorage"},
    {at::kBFloat16, "BF16", "BFloat16Storage"},
    {at::kLong, "I64", "LongStorage"},
    {at::kInt, "I32", "IntStorage"},
    {at::kShort, "I16", "ShortStorage"},
    {at::kChar, "I8", "CharStorage"},
    {at::kByte, "U8", "ByteStorage"},
    {at::kBool, "BOOL", "BoolStorage"},
}};

const TypeNames& names_of(at::ScalarType type);
at::ScalarType type_named(std::string_view TypeNames::* format, std::string_view name);

}  // namespace australis::weights
