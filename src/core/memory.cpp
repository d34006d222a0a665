#include "australis/core/memory.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <optional>
#include <string>

namespace australis {
namespace {

namespace fs = std::filesystem;

// The number after `key`, or at the start of the file where the key is empty.
std::optional<int64_t> read_number(const fs::path& path, std::string_view key = {}) {
  std::ifstream file(path);
  std::string word;
  while (word != key && file >> word) {
  }
  int64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

}  // namespace

int64_t available_host_memory() {
  const auto kibibytes = read_number("/proc/meminfo", "MemAvailable:");
  int64_t available = kibibytes ? *kibibytes * 1024 : std::numeric_limits<int64_t>::max();

  // In cgroup v2 the line is "0::/path", and any ancestor may hold the limit.
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (fs::path group = line.substr(4);; group = group.parent_path()) {
      const auto folder = "/sys/fs/cgroup" / group;
      if (const auto limit = read_number(folder / "memory.max")) {
        available =
            std::min(available, *limit - read_number(folder / "memory.stat", "anon").value_or(0));
      }
      if (group.empty()) break;
    }
  }
  return available;
}

int64_t peak_host_memory() { return read_number("/proc/self/status", "VmHWM:").value_or(0) * 1024; }

}  // namespace australis
