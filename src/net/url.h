#pragma once

#include <string>

namespace australis::net {

/// "https://host:443".
std::string origin_of(const std::string& url);

}  // namespace australis::net
