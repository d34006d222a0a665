#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct zip;

namespace australis::io {

/// A zip, open for reading.
class Zip {
 public:
  struct Member {
    std::string name;  ///< As stored. Never use it as a path.
    uint64_t size = 0;
    uint64_t index = 0;
  };

  /// `label` names it in errors.
  Zip(const std::filesystem::path& path, std::string label);

  /// Without folders, and without hidden files such as those that macOS adds.
  std::vector<Member> members() const;
  /// Gives the member's bytes a piece at a time. Fails on more than its size, or a wrong checksum.
  void read(const Member& member, const std::function<void(std::string_view)>& receive) const;

 private:
  std::shared_ptr<::zip> archive_;
  std::string label_;
};

}  // namespace australis::io
