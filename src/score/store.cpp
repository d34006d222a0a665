#include "score/store.h"

#include <ATen/ATen.h>

#include <cerrno>
#include <cstring>

#include "australis/core/error.h"
#include "australis/io/files.h"

namespace australis::score {
namespace {

namespace fs = std::filesystem;

// Followed by the values, then the text.
struct Head {
  Digest checksum;  // Of all that follows it in the record.
  Digest key;
  uint32_t values;
  uint32_t text;

  int64_t record_bytes() const { return sizeof(Head) + sizeof(float) * values + text; }
};

Digest checksum(std::string_view record) { return digest(record.substr(sizeof(Digest))); }

bool begins_with(const fs::path& path, const std::string& text) {
  std::string found(text.size(), '\0');
  std::ifstream(path, std::ios::binary).read(found.data(), std::ssize(found));
  return found == text;
}

}  // namespace

Store::Store(fs::path path, std::optional<Digest> identity)
    : path_(std::move(path)), identity_(identity) {
  const auto first_line =
      fmt::format("australis sums {} {:016x}\n", kSumsFormatVersion, identity.value_or(0));
  if (!identity || !begins_with(path_, first_line)) io::write_text(path_, first_line);
  file_.open(path_, std::ios::in | std::ios::out | std::ios::binary);
  if (!file_) fail("Cannot open {}: {}.", path_.string(), std::strerror(errno));

  const auto end = static_cast<int64_t>(fs::file_size(path_));
  size_ = std::ssize(first_line);
  while (const auto found = read(size_, end)) {
    offsets_[found->first] = size_;
    size_ = file_.tellg();
  }
  file_.clear();
  fs::resize_file(path_, size_);
}

void Store::add(Digest key, const Record& record) {
  const auto values = record.values.contiguous();
  Head head{0, key, static_cast<uint32_t>(values.numel()),
            static_cast<uint32_t>(record.divergence.size())};
  std::string bytes(reinterpret_cast<const char*>(&head), sizeof head);
  bytes.append(static_cast<const char*>(values.const_data_ptr()), values.nbytes());
  bytes += record.divergence;
  head.checksum = checksum(bytes);
  std::memcpy(bytes.data(), &head, sizeof head);
  if (!file_.seekp(size_).write(bytes.data(), std::ssize(bytes)).flush()) {
    fail("Cannot write {}: {}. The starts that are finished are kept for the next run.",
         path_.string(), std::strerror(errno));
  }
  offsets_[key] = size_;
  size_ += std::ssize(bytes);
}

Record Store::get(Digest key) {
  auto found = read(offsets_.at(key), size_);
  if (!found || found->first != key) {
    fail("{} changed while scoring. Run again, with one run at a time in this folder.",
         path_.string());
  }
  return std::move(found->second);
}

Store Store::part(int rank) const {
  return {fmt::format("{}.{}", path_.string(), rank), identity_};
}

void Store::absorb_parts() {
  for (const auto& path : std::vector<fs::path>(fs::directory_iterator(path_.parent_path()), {})) {
    if (path.stem() != path_.filename()) continue;
    Store part(path, identity_);
    for (const auto& [key, offset] : part.offsets_) {
      if (!contains(key)) add(key, part.get(key));
    }
    fs::remove(path);
  }
}

std::optional<std::pair<Digest, Record>> Store::read(int64_t offset, int64_t end) {
  Head head{};
  file_.seekg(offset).read(reinterpret_cast<char*>(&head), sizeof head);
  if (!file_ || head.record_bytes() > end - offset) return std::nullopt;
  std::string bytes(head.record_bytes(), '\0');
  std::memcpy(bytes.data(), &head, sizeof head);
  file_.read(bytes.data() + sizeof head, std::ssize(bytes) - std::streamsize{sizeof head});
  if (!file_ || checksum(bytes) != head.checksum) return std::nullopt;

  Record record{at::empty({head.values}, at::kFloat), bytes.substr(bytes.size() - head.text)};
  std::memcpy(record.values.data_ptr(), bytes.data() + sizeof head, record.values.nbytes());
  return std::pair(head.key, std::move(record));
}

}  // namespace australis::score
