#include "cli/command.h"

#include "cli/config/config.h"

namespace australis::cli {

std::span<const Command> commands() {
  // In the order of `australis --help`.
  static const std::vector<Command> all{
      // clang-format off
      demo_command(),
      init_command(),
      check_command(),
      inspect_command(),
      download_command(),
      train_command(),
      forecast_command(),
      score_command(),
      merge_command(),
      stations_command(),
      completion_command(),
      // clang-format on
  };
  return all;
}

Config load_config(const Call& call) {
  return load_config(std::filesystem::path(call[kConfigOption.name]), call.overrides);
}

}  // namespace australis::cli
