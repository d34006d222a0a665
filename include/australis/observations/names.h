#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>

namespace australis::observations {

inline std::string_view trimmed(std::string_view text, std::string_view blanks = " \t\r\n") {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// The form in which names are compared: without case, accents, spaces, underscores, or the full
/// stops and hyphens of words.
std::string folded(std::string_view name);

/// The place of `name` among the items' names, or -1.
template <typename Items, typename Name = std::identity>
int64_t place_of(std::string_view name, const Items& items, Name name_of = {}) {
  const auto found = std::ranges::find(
      items, folded(name), [&](const auto& item) { return folded(std::invoke(name_of, item)); });
  return found == std::end(items) ? -1 : found - std::begin(items);
}

}  // namespace australis::observations
