#pragma once

#include <map>
#include <string_view>

namespace australis::weights {

/// The contents of each entry of an uncompressed ZIP or ZIP64 archive, in place, by its name below
/// the top folder. Zip libraries copy entries out, where weights need to be mapped.
std::map<std::string_view, std::string_view> index_zip(std::string_view archive);

}  // namespace australis::weights
