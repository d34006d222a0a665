#include "data/zarr/zarr_store.h"

#include <algorithm>
#include <cctype>

#include "data/array.h"
#include "data/local_file.h"

namespace australis::data {
namespace {

namespace fs = std::filesystem;

std::string escaped(std::string_view key) {
  std::string path;
  for (const unsigned char letter : key) {
    const bool plain = std::isalnum(letter) != 0 ||
                       std::string_view("/._-").find(letter) != std::string_view::npos;
    path += plain ? std::string(1, letter) : fmt::format("%{:02X}", letter);
  }
  return path;
}

}  // namespace

bool is_url(const std::string& location) {
  return location.starts_with("http://") || location.starts_with("https://");
}

ZarrStore::ZarrStore(std::string location) : root_(std::move(location)), label_(root_) {
  if (!is_url(root_)) {
    root_ = fs::absolute(root_);
    return;
  }
  label_ = net::printable_url(root_);
  const size_t query = std::min(root_.find('?'), root_.size());
  query_ = root_.substr(query);
  root_.erase(root_.find_last_not_of('/', query - 1) + 1);
  client_ = std::make_unique<net::Client>();
}

std::optional<Bytes> ZarrStore::read(const std::string& key,
                                     std::optional<net::ByteRange> range) const {
  if (client_) {
    const auto body = client_->get_if_exists(root_ + "/" + escaped(key) + query_, range);
    if (!body) return std::nullopt;
    Bytes bytes(body->size());
    std::ranges::copy(*body, bytes.data());
    return bytes;
  }
  const auto path = fs::path(root_) / key;
  std::error_code error;
  if (!fs::exists(path, error) && !error) return std::nullopt;
  const LocalFile file(path, path);
  const auto [offset, size] = range.value_or(net::ByteRange{0, file.size()});
  const int64_t first =
      std::clamp<int64_t>(offset < 0 ? file.size() + offset : offset, 0, file.size());
  const int64_t count = std::min(size, file.size() - first);
  if (count > 2 * kLargestChunk)
    fail("{} is far over the limit of {} bytes for a chunk.", file.label(), kLargestChunk);
  return file.read(first, count);
}

std::vector<std::string> ZarrStore::folders() const {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(root_)) {
    if (entry.is_directory()) names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace australis::data
