#pragma once

#include <filesystem>
#include <fstream>
#include <string_view>

namespace australis::train {

/// A table that grows a row at a time, and can be read while it does.
class CsvLog {
 public:
  /// With an empty `folder`, nothing is written.
  CsvLog(const std::filesystem::path& folder, std::string_view name, std::string_view header);

  void add(std::string_view row);

 private:
  std::filesystem::path path_;
  std::ofstream file_;
};

}  // namespace australis::train
