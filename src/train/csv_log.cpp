#include "train/csv_log.h"

#include <cerrno>
#include <cstring>

#include "australis/core/error.h"

namespace australis::train {

CsvLog::CsvLog(const std::filesystem::path& folder, std::string_view name,
               std::string_view header) {
  if (folder.empty()) return;
  std::filesystem::create_directories(folder);
  path_ = folder / name;
  file_.open(path_);
  add(header);
}

void CsvLog::add(std::string_view row) {
  if (path_.empty()) return;
  file_ << row << '\n' << std::flush;
  if (!file_) fail("Cannot write {}: {}.", path_.string(), std::strerror(errno));
}

}  // namespace australis::train
