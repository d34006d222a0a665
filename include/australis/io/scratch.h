#pragma once

#include <filesystem>
#include <memory>

namespace australis::io {

/// A name in TMPDIR for a file that is removed with the last copy of the pointer. If the process is
/// killed first, the next one that asks for such a file removes it.
std::shared_ptr<const std::filesystem::path> scratch_file();

}  // namespace australis::io
