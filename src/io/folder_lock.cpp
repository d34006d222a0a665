#include "australis/io/folder_lock.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "australis/core/error.h"

namespace australis::io {

FolderLock::FolderLock(const std::filesystem::path& folder, std::string_view key) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  // NFS locks only files that are open for writing, so the folder itself will not do.
  if (!error) descriptor_ = open((folder / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0) {
    fail("Cannot write in the output folder {}: {}. Set {} to another.", folder.string(),
         error ? error.message() : std::strerror(errno), key);
  }
  held_ = flock(descriptor_, LOCK_EX | LOCK_NB) == 0;
  if (held_) return;
  if (errno != EWOULDBLOCK) {
    spdlog::warn("The file system of {} has no locks ({}), so let no other run use that folder.",
                 folder.string(), std::strerror(errno));
    return;
  }
  close(descriptor_);
  fail("The output folder {} is in use by another run. Wait for it, or set {} to another.",
       folder.string(), key);
}

FolderLock::~FolderLock() { close(descriptor_); }

}  // namespace australis::io
