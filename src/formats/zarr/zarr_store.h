#pragma once

#include <optional>
#include <string>
#include <vector>

#include "australis/io/bytes.h"
#include "australis/io/http.h"

namespace australis::formats {

/// The files of a Zarr store, on disk or over HTTP.
class ZarrStore {
 public:
  explicit ZarrStore(std::string location);

  const std::string& label() const { return label_; }
  /// 0 on disk.
  int connections() const { return client_ ? client_->options().connections : 0; }

  /// Nothing if the file does not exist. A range is cut short at the file's end.
  std::optional<io::Bytes> read(const std::string& key,
                                std::optional<io::ByteRange> range = {}) const;
  /// The folders at the top, which only a store on disk can tell.
  std::vector<std::string> folders() const;

 private:
  std::string root_;
  std::string query_;
  std::string label_;
  std::unique_ptr<io::Client> client_;
};

bool is_url(const std::string& location);

}  // namespace australis::formats
