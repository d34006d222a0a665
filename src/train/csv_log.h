#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace australis::train {

/// A table that grows a row at a time, and can be read while it does.
class CsvLog {
 public:
  /// Begins the file with `text`: a header, and any earlier rows. With an empty `folder`, nothing
  /// is written.
  CsvLog(const std::filesystem::path& folder, std::string_view name, std::string text);

  void add(std::string_view row);
  const std::string& text() const { return text_; }
  /// Makes sure that the whole table is on the disk. No row may follow.
  void finish();

 private:
  std::filesystem::path path_;
  std::string text_;
  std::ofstream file_;
};

}  // namespace australis::train
