#include "cli/config/config.h"
#include "fuzz.h"

void australis::fuzz(std::string_view input) {
  const std::string text(input);
  cli::to_yaml(cli::load_config(cli::Source{"run.yaml", "seed: 1", "/"}, {&text, 1}));
}
