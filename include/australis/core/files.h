#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace australis {

/// A hidden name beside `path`, whose folder is created, that no other write has.
std::filesystem::path temporary_beside(const std::filesystem::path& path);
/// Whether that is such a name, from a process that has ended.
bool is_abandoned(const std::filesystem::path& path);

/// Calls `write` with a temporary name beside `path`, then flushes that file or folder to
/// disk and moves it into place. Whatever happens, `path` is either as before or complete.
void write_atomically(const std::filesystem::path& path,
                      const std::function<void(const std::filesystem::path&)>& write);

void write_text(const std::filesystem::path& path, std::string_view text);
std::string read_text(const std::filesystem::path& path);

/// Where downloads are kept: $XDG_CACHE_HOME/australis, or ~/.cache/australis.
std::filesystem::path cache_folder();

}  // namespace australis
