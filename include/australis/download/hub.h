#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace australis::download {

/// A file of the `microsoft/aurora` repository on Hugging Face, or on the mirror that HF_ENDPOINT
/// names.
struct HubFile {
  std::string name;
  std::string revision;
  int64_t bytes = 0;   ///< 0 where it is not recorded.
  std::string sha256;  ///< Empty where it is not recorded.
};

/// Aurora's static fields on the global 0.25 degree grid.
HubFile published_statics();

/// Where the file lies in the user's cache once it has been fetched.
std::filesystem::path cached_path(const HubFile& file);

/// Returns `path`, by default the cached one. Unless the file is there, it is fetched first, with
/// progress, from where an earlier try stopped, and kept only if its size and hash are right.
std::filesystem::path fetch_published(const HubFile& file, std::filesystem::path path = {});

}  // namespace australis::download
