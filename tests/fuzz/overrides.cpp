#include "australis/config/config.h"
#include "fuzz.h"

void australis::fuzz(std::string_view input) {
  const std::string text(input);
  config::to_yaml(config::load_config(config::ConfigText{"run.yaml", "seed: 1", "/"}, {&text, 1}));
}
