#pragma once

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>

namespace australis {

/// The finite number that the whole text spells, whatever the locale. It may begin with a plus.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number{};
  const auto* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != last || !std::isfinite(number)) return std::nullopt;
  return number;
}

/// The nearest number that is written with two significant digits.
inline double to_two_digits(double value) {
  return parse_number<double>(fmt::format("{:.1e}", value)).value_or(value);
}

}  // namespace australis
