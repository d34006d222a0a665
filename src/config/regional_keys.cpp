// The keys of boundaries.
#include "config/schema.h"

namespace australis::config {
namespace {

Form<std::vector<std::string>> driver() {
  const auto files = form::list_of(form::pattern());
  return {[files](const Value& value) {
            return value.is("analysis") ? std::vector<std::string>() : files.read(value);
          },
          [files](const std::vector<std::string>& list) {
            return list.empty() ? "analysis" : files.write(list);
          }};
}

}  // namespace

void declare_boundary_keys(Keys& keys, Config& config) {
  keys.add("boundary.width", config.boundary.width, form::integer(0, 1000),
           "Cells that a driver supplies at every step: around the region, or where the data ends, "
           "inside it. 0 is a bare crop.");
  keys.add(
      "boundary.driver", config.boundary.driver, driver(),
      "`analysis` for hindcasts, or global forecast files. Training always uses the analyses.");
}

void resolve_regional_keys(Config& config) {
  config.data.margin = config.boundary.width;
  config.model.wrap_given = config.given.contains("model.wrap_longitude");
  if (!config.model.wrap_given) config.model.wrap_longitude = config.boundary.width == 0;
  if (config.boundary.width == 0 && !config.boundary.driver.empty()) {
    fail<ConfigError>(
        "{}: boundary.driver is given, but there is no ring to drive. Set boundary.width, "
        "such as 8.",
        config.name);
  }
  if (config.given.contains("boundary.driver")) config.require("boundary.width");
  std::error_code absent;
  if (std::filesystem::equivalent(config.lora.start_from, config.output_dir / "adapter", absent)) {
    fail<ConfigError>(
        "{}: lora.start_from is the adapter that this run would replace. Set output_dir to "
        "another folder.",
        config.name);
  }
}

}  // namespace australis::config
