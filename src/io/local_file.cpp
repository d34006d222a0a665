#include "australis/io/local_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "australis/core/error.h"

namespace australis::io {
namespace {

std::pair<int64_t, int64_t> size_and_age(const std::filesystem::path& path,
                                         std::string_view label) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) fail("Cannot read {}: {}.", label, std::strerror(errno));
  if (!S_ISREG(status.st_mode)) fail("Cannot read {}: it is not a regular file.", label);
  return {status.st_size, status.st_mtim.tv_sec ^ status.st_mtim.tv_nsec << 32};
}

}  // namespace

LocalFile::LocalFile(const std::filesystem::path& path, std::string label)
    : path_(std::filesystem::absolute(path)), label_(std::move(label)) {
  std::tie(size_, modified_) = size_and_age(path_, label_);
}

void LocalFile::require_unchanged() const {
  if (size_and_age(path_, label_) != std::pair(size_, modified_)) {
    fail("{} has changed since it was opened. Run the command again.", label_);
  }
}

LocalFile::Reader::Reader(const LocalFile& file) : file_(file) {
  file.require_unchanged();
  descriptor_ = open(file.path_.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) fail("Cannot read {}: {}.", file.label_, std::strerror(errno));
}

LocalFile::Reader::~Reader() { close(descriptor_); }

void LocalFile::Reader::read_ahead(int64_t offset) {
  constexpr int64_t kAhead = 4 << 20;
  constexpr int64_t kPiece = 128 << 10;  // Linux may cut a longer request short.
  for (asked_to_ = std::max(asked_to_, offset); asked_to_ < offset + kAhead; asked_to_ += kPiece)
    posix_fadvise(descriptor_, asked_to_, kPiece, POSIX_FADV_WILLNEED);
}

Bytes LocalFile::Reader::read(int64_t offset, int64_t size) const {
  if (offset < 0 || size < 0 || size > file_.size_ - offset) {
    fail("{} is truncated: it has {} bytes, but {} are expected from byte {} on. Fetch it again.",
         file_.label_, file_.size_, size, offset);
  }
  Bytes bytes(size);
  for (int64_t done = 0; done < size;) {
    const auto count = pread(descriptor_, bytes.data() + done, size - done, offset + done);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0)
      fail("Cannot read {}: {}.", file_.label_, count < 0 ? std::strerror(errno) : "it ends early");
    done += count;
  }
  return bytes;
}

}  // namespace australis::io
