#include "australis/io/files.h"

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
#include <vector>

#include "australis/core/error.h"

namespace australis::io {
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

// Follows links, and creates the folder that the path lies in.
fs::path prepared(const fs::path& path) {
  auto target = fs::weakly_canonical(fs::absolute(path));
  std::error_code error;
  fs::create_directories(target.parent_path(), error);
  if (error)
    fail("Cannot create the folder {}: {}.", target.parent_path().string(), error.message());
  return target;
}

bool is_abandoned_draft(const fs::path& path) {
  static const std::regex draft(R"(\..+\.(\d+)-\d+\.part)");
  const auto name = path.filename().string();
  std::smatch match;
  return name.starts_with('.') && std::regex_match(name, match, draft) &&
         !fs::exists("/proc/" + match.str(1));
}

}  // namespace

Draft::Draft(const fs::path& target) {
  static std::atomic<int> serial = 0;
  const auto real = prepared(target);
  path_ = real.parent_path() /
          fmt::format(".{}.{}-{}.part", real.filename().string(), getpid(), serial++);
}

Draft::~Draft() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void Draft::commit(const fs::path& target) const {
  const auto real = prepared(target);
  const bool folder = fs::is_directory(path_);
  if (folder) {
    for (const auto& entry : fs::recursive_directory_iterator(path_)) flush_to_disk(entry);
  }
  flush_to_disk(path_);
  if (folder && fs::is_directory(real)) {
    exchange_folders(path_, real);
  } else {
    fs::rename(path_, real);
  }
  flush_to_disk(real.parent_path());
}

void remove_abandoned_drafts(const fs::path& folder, bool recursive) {
  std::error_code ignored;
  const auto paths =
      recursive ? std::vector<fs::path>(fs::recursive_directory_iterator(folder, ignored), {})
                : std::vector<fs::path>(fs::directory_iterator(folder, ignored), {});
  for (const auto& path : paths) {
    if (is_abandoned_draft(path)) fs::remove_all(path, ignored);
  }
}

fs::path move_aside(const fs::path& file, const fs::path& folder) {
  fs::create_directories(folder);
  auto target = folder / file.filename();
  for (int number = 2; fs::exists(fs::symlink_status(target)); ++number) {
    target =
        folder / fmt::format("{}-{}{}", file.stem().string(), number, file.extension().string());
  }
  fs::rename(file, target);
  return target;
}

void write_atomically(const fs::path& path, const std::function<void(const fs::path&)>& write) {
  const Draft draft(path);
  write(draft.path());
  draft.commit(path);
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

}  // namespace australis::io
