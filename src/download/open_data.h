#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "australis/download/services.h"

namespace australis::download {

/// One GRIB message on the server, and the file that is to hold it.
struct Message {
  std::string url;
  io::ByteRange range;
  std::filesystem::path file;
};

/// The IFS runs in ECMWF's open data: a GRIB file for each run and lead, and an index of it.
class OpenData {
 public:
  explicit OpenData(const Services& services);

  /// Where the layout's changing fields lie, or why they cannot all be had yet.
  struct Listing {
    std::vector<Message> messages;
    std::string absent;
  };
  Listing list(Time run, Hours lead, const Layout& layout,
               const std::filesystem::path& folder) const;

  /// Fetches, in parallel, the messages whose files do not exist yet.
  void fetch(std::vector<Message> messages) const;

 private:
  std::string root_;
  io::Client client_;
};

}  // namespace australis::download
