#pragma once

#include <string>

namespace australis::io {

/// "https://host:443".
std::string origin_of(const std::string& url);

}  // namespace australis::io
