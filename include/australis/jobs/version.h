#pragma once

#include <string>

namespace australis::jobs {

/// "australis 0.1.0".
std::string program_version();

/// That, then the back ends that this machine would use.
std::string describe_version();

}  // namespace australis::jobs
