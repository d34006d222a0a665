// Follows ECMWF's own client, ecmwf-opendata 0.3.
#include "download/open_data.h"

#include <fmt/chrono.h>
#include <spdlog/spdlog.h>

#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "australis/core/error.h"
#include "australis/core/progress.h"
#include "australis/core/threads.h"
#include "australis/io/files.h"

namespace australis::download {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;

// Until this day, the runs of 06 and 18 UTC were a stream of their own.
constexpr Time kStreamsMerged = std::chrono::sys_days(2026y / 5 / 12);

std::string path_of(Time run, Hours lead) {
  const bool short_run = run.time_since_epoch() % 12h != 0h;
  return fmt::format("/{0:%Y%m%d}/{0:%H}z/ifs/0p25/{1}/{0:%Y%m%d%H}0000-{2}h-{1}-fc", run,
                     short_run && run < kStreamsMerged ? "scda" : "oper", lead.count());
}

// Geopotential is published as a height, which the reader converts.
std::string field_name(const Channel& channel) {
  if (channel.level == 0) return channel.variable + "-sfc";
  return fmt::format("{}-pl{}", channel.variable == "z" ? "gh" : channel.variable, channel.level);
}

std::map<std::string, io::ByteRange> parse_index(const std::string& text, const std::string& url) {
  std::map<std::string, io::ByteRange> ranges;
  std::istringstream lines(text);
  try {
    for (std::string line; std::getline(lines >> std::ws, line);) {
      const auto entry = json::parse(line);
      const std::string kind = entry.at("levtype");
      const auto name = fmt::format("{}-{}{}", entry.at("param").get<std::string>(), kind,
                                    kind == "pl" ? entry.at("levelist").get<std::string>() : "");
      ranges[name] = {entry.at("_offset"), entry.at("_length")};
    }
  } catch (const json::exception& error) {
    fail("{} is not an index of ECMWF's open data: {}", io::printable_url(url), error.what());
  }
  return ranges;
}

}  // namespace

OpenData::OpenData(const Services& services)
    : root_(services.open_data_url), client_(services.client) {}

OpenData::Listing OpenData::list(Time run, Hours lead, const Layout& layout,
                                 const std::filesystem::path& folder) const {
  const auto stem = root_ + path_of(run, lead);
  const auto step = fmt::format("step {} of the run of {}", lead.count(), to_string(run));
  const auto index = client_.get_if_exists(stem + ".index");
  if (!index) return {.absent = step + " is not there"};
  const auto ranges = parse_index(*index, stem + ".index");
  Listing listing;
  for (const auto& channel : layout.channels()) {
    const auto found = ranges.find(field_name(channel));
    if (found == ranges.end()) return {.absent = step + " lacks " + to_string(channel)};
    listing.messages.push_back(
        {stem + ".grib2", found->second,
         folder / fmt::format("{:%Y%m%d%H}-{}h-{}.grib2", run, lead.count(), found->first)});
  }
  return listing;
}

void OpenData::fetch(std::vector<Message> messages) const {
  std::erase_if(messages, [](const Message& message) { return exists(message.file); });
  if (messages.empty()) return;
  int64_t bytes = 0;
  for (const auto& message : messages) bytes += message.range.size;
  spdlog::info("Fetching {} of ECMWF open data.", describe_bytes(bytes));
  Progress progress("Fetching", std::ssize(messages), "fields");
  in_parallel(std::ssize(messages), client_.options().connections, [&](int64_t index) {
    const auto& [url, range, file] = messages[index];
    const auto grib = client_.get(url, range);
    if (std::ssize(grib) != range.size || !grib.starts_with("GRIB") || !grib.ends_with("7777")) {
      fail("{} has no whole GRIB message at byte {}, where its index puts one. Try again later.",
           io::printable_url(url), range.offset);
    }
    io::write_text(file, grib);
    progress.advance();
  });
}

}  // namespace australis::download
