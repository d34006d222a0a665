#include "cli/output_folder.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "australis/core/files.h"
#include "australis/parallel/ranks.h"
#include "cli/version.h"

namespace australis::cli {
namespace {

namespace fs = std::filesystem;

// Only where runs write, since the rest of the folder may hold the user's data or other runs.
void remove_abandoned_writes(const fs::path& folder) {
  std::error_code ignored;
  std::vector<fs::path> paths(fs::directory_iterator(folder, ignored), {});
  for (const auto* inner : {"forecasts", "latest", "resolved", "sums"}) {
    paths.insert(paths.end(), fs::recursive_directory_iterator(folder / inner, ignored), {});
  }
  for (const auto& path : paths) {
    if (is_abandoned(path)) fs::remove_all(path, ignored);
  }
}

}  // namespace

OutputFolder::OutputFolder(std::filesystem::path path, std::string_view key)
    : path_(std::move(path)) {
  if (parallel::is_first()) claim(key);
  parallel::barrier();
}

void OutputFolder::claim(std::string_view key) {
  std::error_code error;
  std::filesystem::create_directories(path_, error);
  // NFS locks only files that are open for writing, so the folder itself will not do.
  if (!error) lock_ = open((path_ / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (lock_ < 0) {
    fail("Cannot write in the output folder {}: {}. Set {} to another.", path_.string(),
         error ? error.message() : std::strerror(errno), key);
  }
  if (flock(lock_, LOCK_EX | LOCK_NB) == 0) {
    remove_abandoned_writes(path_);
    return;
  }
  if (errno != EWOULDBLOCK) {
    spdlog::warn("The file system of {} has no locks ({}), so let no other run use that folder.",
                 path_.string(), std::strerror(errno));
    return;
  }
  close(lock_);
  fail("The output folder {} is in use by another run. Wait for it, or set {} to another.",
       path_.string(), key);
}

OutputFolder::~OutputFolder() { close(lock_); }

void OutputFolder::record(std::string_view command, const Config& config,
                          const Facts& facts) const {
  if (!parallel::is_first()) return;
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  auto text = fmt::format("# {} {}, begun at {} UTC\n", program_version(), command, to_string(now));
  for (const auto& [name, value] : facts) text += fmt::format("# {}: {}\n", name, to_yaml(value));
  write_text(path_ / "resolved" / fmt::format("{}.yaml", command), text + to_yaml(config));
}

}  // namespace australis::cli
