#include "train/csv_log.h"

#include <cerrno>
#include <cstring>

#include "australis/core/error.h"
#include "australis/io/files.h"

namespace australis::train {

CsvLog::CsvLog(const std::filesystem::path& folder, std::string_view name, std::string text)
    : text_(std::move(text)) {
  if (folder.empty()) return;
  path_ = folder / name;
  io::write_text(path_, text_);
  file_.open(path_, std::ios::app);
}

void CsvLog::add(std::string_view row) {
  if (path_.empty()) return;
  text_.append(row).push_back('\n');
  file_ << row << '\n' << std::flush;
  if (!file_) fail("Cannot write {}: {}.", path_.string(), std::strerror(errno));
}

void CsvLog::finish() {
  if (!path_.empty()) io::write_text(path_, text_);
}

}  // namespace australis::train
