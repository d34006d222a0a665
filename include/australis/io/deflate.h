#pragma once

#include <string>
#include <string_view>

#include "australis/io/bytes.h"

namespace australis::io {

/// HDF5's shuffle filter and then its deflate filter.
Bytes shuffle_and_deflate(std::span<const float> values);

enum class Wrapper { zlib, gzip };

/// Throws unless the stream holds exactly `size` bytes, and never writes more.
Bytes inflate(ByteView stream, size_t size, Wrapper wrapper = Wrapper::zlib);

/// The contents of a gzip file, or of several joined end to end. Throws Fault if it is damaged, or
/// holds more than `limit` bytes.
std::string gunzip(std::string_view file, size_t limit);

/// Undoes the shuffle filter, for values of `width` bytes.
Bytes unshuffle(ByteView planes, size_t width);

}  // namespace australis::io
