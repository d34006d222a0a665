#pragma once

#include <filesystem>
#include <string>

#include "australis/io/bytes.h"

namespace australis::io {

/// A file that is opened only while it is read, so that there can be thousands. Reading fails if
/// it has changed since this object was made, as its offsets would then be wrong.
class LocalFile {
 public:
  LocalFile(const std::filesystem::path& path, std::string label);
  LocalFile(const LocalFile&) = delete;
  LocalFile& operator=(const LocalFile&) = delete;

  const std::filesystem::path& path() const { return path_; }
  const std::string& label() const { return label_; }
  int64_t size() const { return size_; }
  void require_unchanged() const;

  class Reader {
   public:
    explicit Reader(const LocalFile& file);
    ~Reader();
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;

    /// Throws if the file ends too soon.
    Bytes read(int64_t offset, int64_t size) const;
    /// Asks the system to fetch the next few megabytes from `offset`, for reads that move forward
    /// in small jumps. It does not wait.
    void read_ahead(int64_t offset);

   private:
    const LocalFile& file_;
    int descriptor_ = -1;
    int64_t asked_to_ = 0;
  };

  Bytes read(int64_t offset, int64_t size) const { return Reader(*this).read(offset, size); }

 private:
  std::filesystem::path path_;
  std::string label_;
  int64_t size_ = 0;
  int64_t modified_ = 0;
};

}  // namespace australis::io
