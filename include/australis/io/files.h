#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace australis::io {

/// A file or folder while it is incomplete: a hidden name beside its target that no other write
/// has. It is removed with this object, unless it was committed.
class Draft {
 public:
  /// Creates the target's folder.
  explicit Draft(const std::filesystem::path& target);
  ~Draft();
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  const std::filesystem::path& path() const { return path_; }
  /// Flushes the draft to disk and moves it to `target`, on the same file system. Whatever happens,
  /// the target is either as before or complete.
  void commit(const std::filesystem::path& target) const;

 private:
  std::filesystem::path path_;
};

/// Removes the drafts in that folder whose processes have ended.
void remove_abandoned_drafts(const std::filesystem::path& folder, bool recursive = false);

/// Moves a file into `folder`, with a number added to its name if that is taken. Returns its path.
std::filesystem::path move_aside(const std::filesystem::path& file,
                                 const std::filesystem::path& folder);

/// Calls `write` with the name of a Draft of `path`, and commits it.
void write_atomically(const std::filesystem::path& path,
                      const std::function<void(const std::filesystem::path&)>& write);

void write_text(const std::filesystem::path& path, std::string_view text);
std::string read_text(const std::filesystem::path& path);

/// Where downloads are kept: $XDG_CACHE_HOME/australis, or ~/.cache/australis.
std::filesystem::path cache_folder();

}  // namespace australis::io
