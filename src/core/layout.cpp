#include "australis/core/layout.h"

#include <fmt/ranges.h>

#include <set>

#include "australis/core/error.h"
#include "australis/core/variables.h"

namespace australis {
namespace {

template <typename Item>
void require_distinct(const std::vector<Item>& items, std::string_view what) {
  if (items.empty()) fail<ConfigError>("The list of {} is empty. Aurora needs at least one.", what);
  if (std::set(items.begin(), items.end()).size() != items.size()) {
    fail<ConfigError>("The {} [{}] hold a repeat. List each once.", what, fmt::join(items, ", "));
  }
}

void require_kind(const std::vector<std::string>& names, VariableKind kind, std::string_view what) {
  require_distinct(names, what);
  for (const auto& name : names) {
    if (variable(name).kind != kind) fail<ConfigError>("'{}' is not one of the {}.", name, what);
  }
}

}  // namespace

std::vector<Channel> Layout::channels() const {
  std::vector<Channel> channels;
  channels.reserve(size());
  for (const auto& name : surface) channels.push_back({name, 0});
  for (const auto& name : upper_air) {
    for (const int level : levels) channels.push_back({name, level});
  }
  return channels;
}

Layout Layout::inputs() const {
  auto read = *this;
  std::erase_if(read.surface, [](const std::string& name) { return variable(name).output_only; });
  return read;
}

std::vector<int64_t> Layout::positions_of(const Layout& part) const {
  const auto all = channels();
  std::vector<int64_t> positions;
  for (const auto& channel : part.channels())
    positions.push_back((std::ranges::find(all, channel) - all.begin()) % size());
  return positions;
}

void Layout::validate() const {
  require_kind(surface, VariableKind::surface, "surface variables");
  require_kind(upper_air, VariableKind::upper_air, "upper-air variables");
  require_kind(statics, VariableKind::fixed, "static variables");
  require_distinct(levels, "levels");
  for (const int level : levels) variable(upper_air.front()).statistics_at(level);
}

std::string to_string(const Channel& channel) {
  if (channel.level == 0) return channel.variable;
  return fmt::format("{} at {} hPa", channel.variable, channel.level);
}

}  // namespace australis
