#include "australis/core/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <regex>
#include <sstream>

#include "australis/core/error.h"

namespace australis {
namespace {

namespace fs = std::filesystem;

void flush_to_disk(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  // Some file systems cannot sync a folder, and say so with EINVAL.
  const bool flushed = descriptor >= 0 && (fsync(descriptor) == 0 || errno == EINVAL);
  const int cause = errno;
  if (descriptor >= 0) close(descriptor);
  if (!flushed) fail("Cannot write {} to disk: {}.", path.string(), std::strerror(cause));
}

// Leaves the old folder under the temporary name.
void exchange_folders(const fs::path& temporary, const fs::path& path) {
  if (renameat2(AT_FDCWD, temporary.c_str(), AT_FDCWD, path.c_str(), RENAME_EXCHANGE) == 0) return;
  // Network file systems have no exchange. A cut between these renames leaves the old folder aside.
  const auto aside = fs::path(temporary).replace_extension("old");
  fs::rename(path, aside);
  fs::rename(temporary, path);
  fs::rename(aside, temporary);
}

}  // namespace

fs::path temporary_beside(const fs::path& path) {
  static std::atomic<int> serial = 0;
  const auto target = fs::weakly_canonical(fs::absolute(path));
  std::error_code error;
  fs::create_directories(target.parent_path(), error);
  if (error)
    fail("Cannot create the folder {}: {}.", target.parent_path().string(), error.message());
  return target.parent_path() /
         fmt::format(".{}.{}-{}.part", target.filename().string(), getpid(), serial++);
}

bool is_abandoned(const fs::path& path) {
  static const std::regex temporary(R"(\..+\.(\d+)-\d+\.part)");
  const auto name = path.filename().string();
  std::smatch match;
  return name.starts_with('.') && std::regex_match(name, match, temporary) &&
         !fs::exists("/proc/" + match.str(1));
}

void write_atomically(const fs::path& path, const std::function<void(const fs::path&)>& write) {
  const auto target = fs::weakly_canonical(fs::absolute(path));
  const auto temporary = temporary_beside(target);
  std::error_code error;
  try {
    write(temporary);
    const bool folder = fs::is_directory(temporary);
    if (folder) {
      for (const auto& entry : fs::recursive_directory_iterator(temporary)) flush_to_disk(entry);
    }
    flush_to_disk(temporary);
    if (folder && fs::is_directory(target)) {
      exchange_folders(temporary, target);
    } else {
      fs::rename(temporary, target);
    }
    flush_to_disk(target.parent_path());
  } catch (...) {
    fs::remove_all(temporary, error);
    throw;
  }
  fs::remove_all(temporary, error);
}

void write_text(const fs::path& path, std::string_view text) {
  write_atomically(path, [&](const fs::path& temporary) {
    std::ofstream file(temporary, std::ios::binary);
    file << text;
    file.close();
    if (!file) fail("Cannot write {}: {}.", path.string(), std::strerror(errno));
  });
}

std::string read_text(const fs::path& path) {
  if (fs::is_directory(path)) fail("Expected a file at {}, but found a folder.", path.string());
  const std::ifstream file(path, std::ios::binary);
  if (!file) fail("Cannot read {}: {}.", path.string(), std::strerror(errno));
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

fs::path cache_folder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache != '\0') return fs::path(cache) / "australis";
  const char* home = std::getenv("HOME");
  if (home == nullptr) fail("Neither HOME nor XDG_CACHE_HOME is set. Set one, to hold downloads.");
  return fs::path(home) / ".cache" / "australis";
}

}  // namespace australis
