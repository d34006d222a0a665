#pragma once

#include <filesystem>

#include "cli/inputs.h"

namespace australis::cli {

/// Creates a run's output folder, keeps other runs out of it, and clears what killed runs left half
/// written. The system lifts the lock when the process ends, however it ends. The first rank holds
/// it for all.
class OutputFolder {
 public:
  /// `key` is the one that names the folder, for messages.
  explicit OutputFolder(std::filesystem::path path, std::string_view key = "output_dir");
  ~OutputFolder();
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

  /// Writes `resolved/<command>.yaml`: the configuration, which repeats the run, under comments
  /// that hold the program's version and `facts`.
  void record(std::string_view command, const Config& config, const Facts& facts) const;

 private:
  void claim(std::string_view key);

  std::filesystem::path path_;
  int lock_ = -1;
};

}  // namespace australis::cli
