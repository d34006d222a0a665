#pragma once

#include <string>
#include <vector>

namespace australis::io {

/// The path itself if it exists, or else the sorted paths that match it as a shell would: with *,
/// ?, [abc] and {a,b}.
std::vector<std::string> matching_paths(const std::string& pattern);

/// A pattern that matches `text` alone.
std::string escape_for_glob(const std::string& text);

}  // namespace australis::io
