#pragma once

#include <filesystem>
#include <string_view>

namespace australis::io {

/// Creates a folder and keeps other runs out of it. The system lifts the lock when the process
/// ends, however it ends.
class FolderLock {
 public:
  /// `key` is the one that names the folder, for messages.
  FolderLock(const std::filesystem::path& folder, std::string_view key);
  ~FolderLock();
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

  /// False on a file system without locks, where another run may be at work too.
  bool is_held() const { return held_; }

 private:
  int descriptor_ = -1;
  bool held_ = false;
};

}  // namespace australis::io
