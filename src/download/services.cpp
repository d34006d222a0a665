#include "australis/download/services.h"

#include <regex>

#include "australis/core/error.h"
#include "australis/io/files.h"
#include "download/endpoint.h"

namespace australis::download {
namespace {

// The value on a line such as "key: abc". Editors add byte-order marks, quotes and CR.
std::string entry(const std::string& text, const std::string& name, const std::string& fallback) {
  const std::regex line("(?:^|\n)(?:\xEF\xBB\xBF)?[ \t]*" + name +
                        "[ \t]*:[ \t]*[\"']?([^\\s\"']{1,1000})");
  std::smatch match;
  return std::regex_search(text, match, line) ? match[1].str() : fallback;
}

}  // namespace

Services Services::from_environment() {
  Services services;
  const std::filesystem::path file = setting("CDSAPI_RC", setting("HOME") + "/.cdsapirc");
  const auto account = std::filesystem::is_regular_file(file) ? io::read_text(file) : "";
  services.cds_url = endpoint("CDSAPI_URL", entry(account, "url", services.cds_url));
  services.cds_key = setting("CDSAPI_KEY", entry(account, "key", ""));
  services.weatherbench_url = endpoint("AUSTRALIS_WEATHERBENCH_URL", services.weatherbench_url);
  services.open_data_url = endpoint("AUSTRALIS_OPEN_DATA_URL", services.open_data_url);
  return services;
}

std::string describe_bytes(int64_t bytes) {
  const auto size = static_cast<double>(bytes);
  if (size < 1e6) return fmt::format("{:.0f} kB", size / 1e3);
  if (size < 1e9) return fmt::format("{:.0f} MB", size / 1e6);
  return fmt::format("{:.1f} GB", size / 1e9);
}

}  // namespace australis::download
