#include "australis/io/scratch.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "australis/core/error.h"

namespace australis::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "australis-scratch-";

int open_folder(const fs::path& path) {
  return open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

// A lock tells a live folder from a dead one, since containers that share TMPDIR do not share
// process ids. An empty folder may be one that is about to be locked.
void remove_dead_folders(const fs::path& parent) {
  std::error_code ignored;
  for (const fs::path& path : fs::directory_iterator(parent, ignored)) {
    if (!path.filename().string().starts_with(kPrefix)) continue;
    const int folder = open_folder(path);
    if (folder < 0) continue;
    if (flock(folder, LOCK_EX | LOCK_NB) == 0 && !fs::is_empty(path, ignored))
      fs::remove_all(path, ignored);
    close(folder);
  }
}

class Folder {
 public:
  Folder() {
    const auto parent = fs::temp_directory_path();
    remove_dead_folders(parent);
    path_ = (parent / kPrefix).string() + "XXXXXX";
    if (mkdtemp(path_.data()) == nullptr) {
      fail("Cannot write in {}: {}. Set TMPDIR to another folder.", parent.string(),
           std::strerror(errno));
    }
    lock_ = open_folder(path_);
    flock(lock_, LOCK_EX);
  }
  ~Folder() {
    rmdir(path_.c_str());
    close(lock_);
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;

  fs::path new_name() { return fs::path(path_) / std::to_string(files_++); }

 private:
  std::string path_;
  int lock_ = -1;
  int64_t files_ = 0;
};

}  // namespace

std::shared_ptr<const fs::path> scratch_file() {
  static std::mutex mutex;
  static std::weak_ptr<Folder> current;
  const std::scoped_lock lock(mutex);
  auto folder = current.lock();
  if (!folder) current = folder = std::make_shared<Folder>();
  return {new fs::path(folder->new_name()), [folder](const fs::path* path) {
            unlink(path->c_str());
            delete path;
          }};
}

}  // namespace australis::io
