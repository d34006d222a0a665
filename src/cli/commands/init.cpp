#include "cli/built_in.h"
#include "cli/command.h"
#include "cli/config/config.h"

namespace australis::cli {
namespace {

void print_keys() {
  Config defaults;
  Keys keys;
  declare_keys(keys, defaults);
  fmt::print("| Key | Default | Meaning |\n|---|---|---|\n");
  for (const auto& key : keys.all()) {
    const auto value = key.write();
    const bool unset = value == "null" || value == "[]" || value == "{}";
    fmt::print("| `{}` | {} | {} |\n", key.name, unset ? "" : "`" + value + "`", key.help);
  }
}

void init(const Call& call) {
  if (call.has("--keys")) {
    print_keys();
  } else if (call.has("NAME")) {
    fmt::print("{}", built_in_config(call["NAME"]).text);
  } else {
    size_t width = 0;
    for (const auto& config : built_in_configs()) width = std::max(width, config.name.size());
    for (const auto& config : built_in_configs()) {
      fmt::print("{:{}}  {}\n", config.name, width, config.summary());
    }
  }
}

}  // namespace

Command init_command() {
  return {.name = "init",
          .summary = "List the built-in configurations, or print one",
          .options = {{"NAME", "The configuration to print"},
                      {"--keys", "Print every key, with its default and meaning"}},
          .takes_overrides = false,
          .examples = {"australis init", "australis init south-africa-era5 > run.yaml"},
          .run = init};
}

}  // namespace australis::cli
