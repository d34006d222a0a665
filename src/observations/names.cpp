#include "australis/observations/names.h"

#include <utf8proc.h>

#include <cctype>
#include <cstdlib>
#include <memory>

namespace australis::observations {

std::string folded(std::string_view name) {
  constexpr int kPlain = UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD |
                         UTF8PROC_IGNORE | UTF8PROC_LUMP | UTF8PROC_STRIPCC;
  // Begins U+0300 to U+033F. The marks of other scripts are vowels, and must stay.
  constexpr utf8proc_uint8_t kAccent = 0xcc;
  utf8proc_uint8_t* text = nullptr;
  const auto size = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(name.data()),
                                 std::ssize(name), &text, static_cast<utf8proc_option_t>(kPlain));
  const std::unique_ptr<void, decltype(&std::free)> owner(text, std::free);
  if (size < 0) return std::string(name);  // It is not UTF-8, so it matches no name in a file.
  std::string key;
  for (int64_t i = 0; i < size; ++i) {
    // Elsewhere these two are a decimal point or a sign.
    const bool after_letter = !key.empty() && std::islower(static_cast<uint8_t>(key.back())) != 0;
    const bool stop = text[i] == '.' && after_letter && std::isdigit(text[i + 1]) == 0;
    const bool hyphen = text[i] == '-' && after_letter && std::islower(text[i + 1]) != 0;
    if (text[i] == kAccent) {
      ++i;
    } else if (text[i] != ' ' && text[i] != '_' && !stop && !hyphen) {
      key += static_cast<char>(text[i]);
    }
  }
  return key;
}

}  // namespace australis::observations
