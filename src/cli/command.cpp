#include "cli/command.h"

#include "cli/config/config.h"

namespace australis::cli {

std::span<const Command> commands() {
  // In the order of `australis --help`.
  static const std::vector<Command> all{
      init_command(),
  };
  return all;
}

Config load_config(const Call& call) {
  return load_config(std::filesystem::path(call[kConfigOption.name]), call.overrides);
}

}  // namespace australis::cli
